"""Dates in the patterns of Java's SimpleDateFormat, which ARFF files use."""

import re
from datetime import datetime, timedelta

from ..errors import shown

_NAMES = {"M": "[A-Za-z]{3,}", "E": "[A-Za-z]+", "a": "[AaPp][Mm]"}
_ZONE = r"Z|UTC|GMT|(?:GMT)?[+-]\d\d?(?::?\d\d)?"
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NUMERIC = re.compile("[ydDHkKhmsS]|M(?!MM)")
_MOST = {"h": 12, "K": 11, "k": 24, "S": 999, "D": 366}
_FIELD = re.compile(r"'((?:[^']|'')*)'|([A-Za-z])\2*|.")


class JavaDates:
    def __init__(self, pattern: str) -> None:
        self.had_short_year, self._has_century, parts = False, "yyy" in pattern, []
        for field in _FIELD.finditer(pattern):
            letter, following = field[2], _NUMERIC.match(pattern, field.end())
            if not letter:
                text = field[0] if field[1] is None else field[1].replace("''", "'") or "'"
                parts.append(re.escape(text))
            elif letter in "zZX":
                parts.append(f"(?P<zone>{_ZONE})")
            elif letter in _NAMES and (letter != "M" or len(field[0]) > 2):
                parts.append(f"(?P<{letter}>{_NAMES[letter]})")
            elif letter in "yMdDHkKhmsS":  # The width counts only where two fields touch.
                parts.append(rf"(?P<{letter}>\d{{{len(field[0]) if following else '1,9'}}})")
            else:
                raise ValueError(f"the date format {shown(pattern)} has the unknown {field[0]}.")
        try:
            self._match = re.compile("".join(parts)).fullmatch
        except re.error:
            raise ValueError(f"the date format {shown(pattern)} has a field twice.") from None

    def in_iso(self, text: str) -> str | None:
        """None if it is not a date of this pattern."""
        if not (match := self._match(text)):
            return None
        fields = match.groupdict()
        numbers = {letter: int(own) for letter, own in fields.items() if own.isdecimal()}
        if any(numbers.get(letter, 0) > most for letter, most in _MOST.items()):
            return None
        year, get = numbers.get("y", 1970), numbers.get
        if len(fields.get("y", "")) == 2 and not self._has_century:
            year, self.had_short_year = 1950 + (year - 50) % 100, True
        is_late = fields.get("a", "").lower() == "pm"
        hour = get("H", get("k", get("h", get("K", 0)) % 12 + 12 * is_late) % 24)
        try:
            month = get("M") or _MONTHS.index(fields.get("M", "jan")[:3].lower()) + 1
            moment = datetime(year, month, get("d", 1), hour, get("m", 0), get("s", 0))
            moment += timedelta(get("D", 1) - 1, milliseconds=get("S", 0))
        except (ValueError, OverflowError):
            return None
        zone = re.sub("^GMT(?=[+-])", "", fields.get("zone", ""))
        return moment.isoformat() + re.sub(r"(?<=[+-])(?=\d\b)", "0", zone)  # +1 is +01
