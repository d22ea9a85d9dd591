"""How results show themselves, in a terminal and in a notebook."""

from __future__ import annotations

from html import escape

from .deferred import pd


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
        text = table.to_string(float_format="{:.4g}".format, na_rep="", max_rows=60)
        return "\n".join([*sentences, "", text] if len(table) else sentences)

    def _repr_html_(self) -> str:
        sentences, table = self._summary()
        html = table.to_html(float_format="{:.4g}".format, na_rep="", max_rows=60)
        return "".join(f"<p>{escape(text)}</p>" for text in sentences) + (
            html if len(table) else ""
        )
