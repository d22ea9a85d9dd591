"""Sections of text, tables and figures, rendered as one HTML file."""

import base64
import html
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...datasets.files import PathLike, replacing

_MOST_ROWS = 200


@dataclass(frozen=True)
class Block:
    """A heading and any of: a sentence, a figure, a table, plain lines."""

    heading: str
    text: str = ""
    svg: str = ""
    table: pd.DataFrame | None = None
    lines: str = ""
    folded: bool = False


@dataclass(frozen=True)
class Section:
    title: str
    finding: str
    notes: Sequence[str]
    blocks: Sequence[Block]


@dataclass(frozen=True, repr=False)
class Report:
    """An HTML page that needs no other file and no network.

    `ok` is false if a cross-check in it found a disagreement.
    """

    html: str
    ok: bool

    def save(self, path: PathLike) -> None:
        with replacing(path) as draft:
            draft.write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        return (
            f'<iframe srcdoc="{html.escape(self.html)}" width="100%" height="700" sandbox></iframe>'
        )

    def __repr__(self) -> str:
        return f"<Report of {len(self.html) / 1000:,.0f} kB; save(path) writes it>"


def render(title: str, sections: Sequence[Section], ok: bool, path: PathLike | None) -> Report:
    loader = FileSystemLoader(Path(__file__).parent / "templates")
    environment = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(image_address=_image_address, cells=_cells)
    versions = {
        name: version(name) for name in ("priorly", "scikit-learn", "pgmpy", "pandas", "numba")
    }
    page = environment.get_template("report.html")
    report = Report(page.render(title=title, sections=sections, ok=ok, versions=versions), ok)
    if path is not None:
        report.save(path)
    return report


def _image_address(svg: str) -> str:
    """As an image, a figure can run no script and its ids cannot clash with another's."""
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def _cells(table: pd.DataFrame) -> dict[str, Any]:
    """A table's text. Levels of the index are shown if they have names."""
    top = table.head(_MOST_ROWS)
    levels = [
        top.index.get_level_values(i) for i, name in enumerate(top.index.names) if name is not None
    ]
    columns: list[Any] = [*levels, *(column for _, column in top.items())]
    numeric = [i >= len(levels) and column.dtype.kind in "iuf" for i, column in enumerate(columns)]
    texts = [
        _numbers(c) if is_number else map(str, c)
        for c, is_number in zip(columns, numeric, strict=True)
    ]
    return {
        "names": [column.name for column in columns],
        "numeric": numeric,
        "rows": list(zip(*texts, strict=True)),
        "more": len(table) - len(top),
    }


def _numbers(column: pd.Series) -> list[str]:
    """With the same decimals down the column: as many as it needs, up to six."""
    plain = column[(abs(column) >= 1e-4) | (column == 0)]
    decimals = next((d for d in range(6) if (plain.round(d) == plain).all()), 6)
    return [
        "" if pd.isna(x) else f"{x:.1e}" if 0 < abs(x) < 1e-4 else f"{x:,.{decimals}f}"
        for x in column
    ]
