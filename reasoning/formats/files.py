"""Opening a network file by its suffix."""

from ...datasets.errors import FileError
from ...datasets.files import PathLike, format_suffix, read_text
from ..bayes.network import BayesNet
from .bif import parse_bif

MOST_BYTES = 200 << 20


def is_network_file(path: PathLike) -> bool:
    return format_suffix(path) == ".bif"


def read_network(path: PathLike, *, encoding: str | None = None) -> BayesNet:
    """Read a network from a BIF file, plain or gzipped. Its names and states are text."""
    if not is_network_file(path):
        raise FileError(f"{path} is not a network file: its name must end in .bif or .bif.gz.")
    return parse_bif(read_text(path, encoding, MOST_BYTES), str(path))
