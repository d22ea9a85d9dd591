"""Drawings of models, for notebooks, files and reports."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...datasets.errors import FileError, InputError, require_count
from ...datasets.files import PathLike, format_suffix, replacing
from ...learning.trees.estimators import DecisionTree
from ...reasoning import BayesNet, Estimate
from .graphs import network_graph, tree_graph
from .plots import convergence


@dataclass(frozen=True, repr=False)
class Drawing:
    """A picture that shows itself in a notebook."""

    _render: Callable[[str], bytes]  # given "svg" or "png"

    @property
    def svg(self) -> str:
        source = self._render("svg").decode()
        return source[source.index("<svg") :]

    def save(self, path: PathLike) -> None:
        """Write an .svg or .png file."""
        suffix = format_suffix(path)
        if suffix not in (".svg", ".png"):
            raise FileError(f"Cannot write {path}: a drawing's name must end in .svg or .png.")
        picture = self._render(suffix[1:])
        with replacing(path) as draft:
            draft.write_bytes(picture)

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return "<Drawing; save(path) writes it>"


def draw(
    subject: BayesNet | DecisionTree | Estimate, evidence: Any = None, *, max_leaves: int = 10
) -> Drawing:
    """Draw a network's posteriors given `evidence`, a tree, or how an estimate converged."""
    require_count("max_leaves", max_leaves, least=2)
    if isinstance(subject, BayesNet):
        graph = network_graph(subject, evidence)
    elif isinstance(subject, DecisionTree) and evidence is None:
        graph = tree_graph(subject, max_leaves)
    elif isinstance(subject, Estimate) and evidence is None:
        return Drawing(partial(convergence, subject))
    else:
        raise InputError("draw takes a BayesNet and any evidence, a fitted tree, or an estimate.")
    return Drawing(lambda kind: graph.draw(format=kind, prog="dot"))
