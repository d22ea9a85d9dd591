"""Reading text, and writing files that are either complete or untouched."""

import gzip
import json
import os
import secrets
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import FileError, TooLarge

PathLike = str | os.PathLike[str]


def format_suffix(path: PathLike) -> str:
    """The suffix that tells a file's format: ".bif" for "Alarm.BIF.gz"."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def is_gzipped(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".gz"


def read_bytes(path: PathLike, most_bytes: int) -> bytearray:
    """A plain or gzipped file's contents."""
    data = bytearray()
    try:
        with gzip.open(path) if is_gzipped(path) else open(path, "rb") as file:
            while len(data) <= most_bytes and (chunk := file.read(1 << 24)):
                data += chunk
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FileError(f"{path} is not a whole gzip file ({error}). Fetch it again.") from None
    if len(data) > most_bytes:
        raise TooLarge(f"{path} holds more than the limit of {most_bytes >> 20:,} MB of text.")
    return data


def read_text(path: PathLike, encoding: str | None, most_bytes: int) -> str:
    """A plain or gzipped file's text: UTF-8, or as its byte-order mark or `encoding` says."""
    data = read_bytes(path, most_bytes)
    try:
        return data.decode(encoding or json.detect_encoding(data))
    except LookupError:
        raise FileError(f"{encoding!r} is not an encoding. Try 'utf-8' or 'cp1252'.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise FileError(
            f"{path}, line {line}: the text is not {error.encoding.upper()}. "
            "Save the file as UTF-8, or give its encoding, such as cp1252."
        ) from None


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` only if the block finishes."""
    if Path(path).is_dir():
        raise FileError(f"{path} is a folder. Give a file name.")
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)  # A pipe or device must be written to, not replaced.
        return
    final = Path(path).resolve()
    draft = final.with_name(f".{secrets.token_hex(4)}.{Path(path).name}")
    try:
        draft.touch(exist_ok=False)
        if final.exists():
            shutil.copymode(final, draft)
        yield draft
        draft.replace(final)
    except OSError as error:
        raise FileError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        if draft.exists():
            draft.unlink()


@contextmanager
def writing_bytes(path: PathLike) -> Iterator[Any]:
    """A binary file that `replacing` guards, gzipped if its name says so."""
    with replacing(path) as draft, (gzip.open if is_gzipped(path) else open)(draft, "wb") as file:
        yield file
