"""Reading text, and writing files that are either complete or untouched."""

import codecs
import gzip
import json
import os
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from .errors import FileError, TooLarge

PathLike = str | os.PathLike[str]

MOST_TABLE_BYTES = 2000 << 20
MOST_LINE_BYTES = 64 << 20

_UTF8: Any = codecs.getincrementaldecoder("utf-8")
_GZIP_LEVEL = 4  # several times as quick as the default, for a tenth more bytes


def format_suffix(path: PathLike) -> str:
    """The suffix that tells a file's format: ".bif" for "Alarm.BIF.gz"."""
    return os.path.splitext(os.path.normpath(path).lower().removesuffix(".gz"))[1]


def is_gzipped(path: PathLike) -> bool:
    return os.path.splitext(path)[1].lower() == ".gz"


def read_bytes(path: PathLike, most_bytes: int) -> bytearray:
    """A plain or gzipped file's contents."""
    data = bytearray()
    for block, _ in _byte_blocks(path, 1 << 24):
        data += block
        if len(data) > most_bytes:
            raise TooLarge(f"{path} holds more than the limit of {most_bytes >> 20:,} MB of text.")
    return data


def read_text(path: PathLike, encoding: str | None, most_bytes: int) -> str:
    """A plain or gzipped file's text: UTF-8, or as its byte-order mark or `encoding` says."""
    data = read_bytes(path, most_bytes)
    with _decoding(path, encoding, 1):
        return data.decode(encoding or json.detect_encoding(data))


def utf8_blocks(
    path: PathLike, encoding: str | None, size: int
) -> Iterator[tuple[bytes, float, bool]]:
    """A file's text in whole lines that end in \\n, the share read, and whether that is all."""
    decoder, rest, line = None, b"", 1
    for (data, share_read), following in pairwise(chain(_byte_blocks(path, size), [None])):  # type: ignore[misc]
        is_last = following is None
        with _decoding(path, encoding, line):
            decoder = (
                decoder or codecs.getincrementaldecoder(encoding or json.detect_encoding(data))()
            )
            if type(decoder) is not _UTF8:
                data = decoder.decode(data, is_last).encode()
            elif not data.isascii() or decoder.getstate()[0]:
                decoder.decode(data, is_last)  # only to check it
        end = len(data) if is_last else max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
        text, rest = (
            (rest + memoryview(data)[:end], data[end:]) if end or is_last else (b"", rest + data)
        )
        text = _with_line_feeds(text) if b"\r" in text else text
        if codecs.BOM_UTF8[0] in text:  # Files that were joined end to end each bring one.
            text = text.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
        line += 0 if is_last else byte_count(text, b"\n")
        if len(rest) > MOST_LINE_BYTES:
            raise TooLarge(f"{path}, line {line} is over the limit of {MOST_LINE_BYTES >> 20} MB.")
        yield text, share_read, is_last


def _with_line_feeds(text: bytes) -> bytes:
    data = np.frombuffer(text, np.uint8)
    if text[-1:] == b"\r" or ((data[:-1] == ord("\r")) & (data[1:] != ord("\n"))).any():
        return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text.replace(b"\r", b"")  # several times as quick


def byte_count(text: bytes | memoryview, byte: bytes) -> int:
    """Many times as quick as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(byte)))


def _byte_blocks(path: PathLike, size: int) -> Iterator[tuple[bytes, float]]:
    """With the share of the file that has been read, which a pipe cannot tell."""
    with open(path, "rb") as raw:
        file = gzip.GzipFile(fileobj=raw) if is_gzipped(path) else raw
        total = os.fstat(raw.fileno()).st_size if raw.seekable() else 0
        try:
            while block := file.read(size):
                yield block, raw.tell() / total if total else 0.0
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise FileError(f"{path} is not a whole gzip file ({error}). Fetch it again.") from None


@contextmanager
def _decoding(path: PathLike, encoding: str | None, first_line: int) -> Iterator[None]:
    try:
        yield
    except LookupError:
        raise FileError(f"{encoding!r} is not an encoding. Try 'utf-8' or 'cp1252'.") from None
    except UnicodeDecodeError as error:
        line = first_line + error.object.count(b"\n", 0, error.start)
        raise FileError(
            f"{path}, line {line}: the text is not {(encoding or error.encoding).upper()}. "
            "Give its encoding, such as cp1252 for Western Windows (--encoding cp1252), or save "
            "it as UTF-8. A file that is not text needs its suffix, such as .gz or .parquet."
        ) from None


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` only if the block finishes."""
    given, path = path, Path(path)
    mode = path.stat().st_mode if path.exists() else 0
    if stat.S_ISDIR(mode):
        raise FileError(f"{given} is a folder. Give a file name.")
    if mode and not stat.S_ISREG(mode):
        yield path  # A pipe or device must be written to, not replaced.
        return
    final = path.resolve() if path.is_symlink() else path.absolute()
    draft = final.with_name(f".{os.urandom(4).hex()}.{path.name}")
    try:
        draft.touch(exist_ok=False)
        if mode:
            draft.chmod(stat.S_IMODE(mode))
        yield draft
        os.replace(draft, final)
    except OSError as error:
        raise FileError(f"Cannot write {given}: {error.strerror or error}.") from None
    finally:
        if draft.exists():
            draft.unlink()


@contextmanager
def writing_bytes(path: PathLike) -> Iterator[Any]:
    """A binary file that `replacing` guards, gzipped if its name says so."""
    with replacing(path) as draft, open(draft, "wb") as file:
        if not is_gzipped(path):
            yield file
            return
        with gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0) as zipped:
            yield zipped
