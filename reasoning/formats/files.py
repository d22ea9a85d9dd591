"""Network files, by their suffix."""

from ...datasets.errors import FileError, TooLarge
from ...datasets.files import PathLike, format_suffix, read_text, writing_bytes
from ..bayes.network import BayesNet
from .bif import parse_bif
from .json_format import parse_json, to_json

MOST_BYTES = 200 << 20
_PARSERS = {".bif": parse_bif, ".json": parse_json}


def is_network_file(path: PathLike) -> bool:
    return format_suffix(path) in _PARSERS


def read_network(path: PathLike, *, encoding: str | None = None) -> BayesNet:
    """Read a BIF file or priorly's own JSON, plain or gzipped. BIF's names and states are text."""
    if not is_network_file(path):
        raise FileError(
            f"{path} is not a network file: its name must end in .bif or .json, or either and .gz."
        )
    return _PARSERS[format_suffix(path)](read_text(path, encoding, MOST_BYTES), str(path))


def write_network(net: BayesNet, path: PathLike) -> None:
    """Save a network as .json or .json.gz. An old file stays until the new one is whole."""
    if format_suffix(path) != ".json":
        raise FileError(
            f"Cannot write {path}: a saved network's name must end in .json or .json.gz."
        )
    data = to_json(net).encode(errors="backslashreplace")
    if len(data) > MOST_BYTES:
        raise TooLarge(f"{path} would pass the {MOST_BYTES >> 20} MB that can be read back.")
    with writing_bytes(path) as file:
        file.write(data)
