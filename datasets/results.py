"""How results show themselves, in a terminal and in a notebook."""

from __future__ import annotations

from functools import partial
from html import escape

from .deferred import pd


def figure(value: float, digits: int = 5) -> str:
    """
    >>> figure(1234567), figure(2**0.5), figure(3.0), figure(9999.7, 4)
    ('1,234,567', '1.4142', '3', '10,000')
    """
    is_long = 10 ** (digits - 1) <= abs(value) < 1e15
    return f"{float(value):,.0f}" if is_long else f"{float(value):,.{digits}g}"


_IN_A_TABLE = partial(figure, digits=4)


class Summarised:
    """A result that reads as some sentences and a table."""

    def _summary(self) -> tuple[list[str], pd.DataFrame]:
        raise NotImplementedError

    @property
    def sentences(self) -> list[str]:
        """The result in words."""
        return self._summary()[0]

    def __repr__(self) -> str:
        sentences, table = self._summary()
        text = table.to_string(float_format=_IN_A_TABLE, na_rep="", max_rows=60)
        return "\n".join([*sentences, "", text] if len(table) else sentences)

    def _repr_html_(self) -> str:
        sentences, table = self._summary()
        html = table.to_html(float_format=_IN_A_TABLE, na_rep="", max_rows=60)
        return "".join(f"<p>{escape(text)}</p>" for text in sentences) + (
            html if len(table) else ""
        )
