"""Drawings of models, for notebooks, files and reports."""

from dataclasses import dataclass
from typing import Any

from ...datasets.errors import FileError, InputError, require_count
from ...datasets.files import PathLike, format_suffix, replacing
from ...learning import ID3Classifier
from ...reasoning import BayesNet
from .graphs import network_graph, tree_graph


@dataclass(frozen=True, repr=False)
class Drawing:
    """A picture that shows itself in a notebook."""

    _graph: Any

    @property
    def svg(self) -> str:
        source: str = self._graph.draw(format="svg", prog="dot").decode()
        return source[source.index("<svg") :]

    def save(self, path: PathLike) -> None:
        """Write an .svg or .png file."""
        suffix = format_suffix(path)
        if suffix not in (".svg", ".png"):
            raise FileError(f"Cannot write {path}: a drawing's name must end in .svg or .png.")
        picture = self._graph.draw(format=suffix[1:], prog="dot")
        with replacing(path) as draft:
            draft.write_bytes(picture)

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"<Drawing of {len(self._graph)} nodes>"


def draw(model: BayesNet | ID3Classifier, evidence: Any = None, *, max_leaves: int = 10) -> Drawing:
    """Draw a network with its posteriors given `evidence`, or a tree up to `max_leaves` wide."""
    if isinstance(model, BayesNet):
        return Drawing(network_graph(model, evidence))
    if not isinstance(model, ID3Classifier) or evidence is not None:
        raise InputError("draw takes a BayesNet, with or without evidence, or a fitted tree.")
    require_count("max_leaves", max_leaves, least=2)
    return Drawing(tree_graph(model, max_leaves))
