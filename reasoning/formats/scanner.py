"""A cursor over a text file, whose errors give the line."""

import re

from ...datasets.errors import FileError, shown

_SPACE = re.compile(r"\s*+")


class Scanner:
    def __init__(self, text: str, source: str) -> None:
        self.text, self.source, self.position = text, source, 0

    def accept(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Moves past the pattern, if it comes next."""
        match = pattern.match(self.text, self.position)
        if match:
            self.position = match.end()
        return match

    def expect(self, pattern: re.Pattern[str], wanted: str) -> re.Match[str]:
        if match := self.accept(pattern):
            return match
        self.accept(_SPACE)
        rest = self.text[self.position : self.position + 40].splitlines()
        found = shown(rest[0]) if rest else "the end of the file"
        raise self.error(f"expected {wanted}, but found {found}. Mend the file there.")

    def error(self, message: str, position: int | None = None) -> FileError:
        line = self.text.count("\n", 0, self.position if position is None else position) + 1
        return FileError(f"{self.source}, line {line}: {message}")
