"""Time zones by name, so that a model can keep the clock of its training table."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd
from numpy.typing import NDArray

SAMPLED_TIMES = 200  # are enough to show a zone

_OFFSET = re.compile(r"([+-])(\d\d):(\d\d)")
# One zone for each common pair of winter and summer offsets.
_WITH_SUMMER_TIME = """Europe/London Europe/Paris Europe/Athens America/St_Johns America/Halifax
    America/New_York America/Chicago America/Denver America/Los_Angeles America/Anchorage
    America/Santiago Asia/Jerusalem Africa/Cairo Australia/Adelaide Australia/Sydney
    Pacific/Auckland"""
_YEARS_1700_TO_2250 = (
    -8_500_000_000,
    8_800_000_000,
)  # in seconds; pandas converts no times far beyond them


def zone_named(name: str) -> tzinfo:
    """For a name such as Europe/Paris or +01:00. Raises ValueError if there is none."""
    if match := _OFFSET.fullmatch(name):
        sign, hours, minutes = match.groups()
        return timezone(int(f"{sign}1") * timedelta(hours=int(hours), minutes=int(minutes)))
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, OSError):
        raise ValueError(f"this machine does not know the time zone {name!r}") from None


def zone_of(times: Sequence[Any]) -> str | None:
    """The zone that some times name, or else that their offsets from UTC follow.

    Times from several zones give the commonest offset, and times without any give None.
    """
    if not (times := [x for x in times if getattr(x, "tzinfo", None)]):
        return None
    keys = {getattr(x.tzinfo, "key", None) or getattr(x.tzinfo, "zone", None) for x in times}
    if len(keys) == 1 and (key := keys.pop()):
        return str(key)
    offsets = Counter(x.utcoffset() for x in times)
    for name in _WITH_SUMMER_TIME.split() if len(offsets) == 2 else ():
        with suppress(ValueError):
            if all(x.astimezone(zone_named(name)).utcoffset() == x.utcoffset() for x in times):
                return name
    minutes = round(offsets.most_common(1)[0][0] / timedelta(minutes=1))
    return f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"


def column_zone(column: pd.Series) -> str | None:
    """That of a column of dates, or None if they have none."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "M":
        return None
    known = column.dropna()
    return zone_of(known.iloc[:: 1 + len(known) // SAMPLED_TIMES].tolist())


def clock_seconds(seconds: NDArray[np.int64], zone: str | None) -> NDArray[np.int64]:
    """Seconds since 1970 in UTC, as a clock in the zone counts them."""
    if zone is None:
        return seconds
    near: NDArray[np.int64] = seconds.clip(*_YEARS_1700_TO_2250)
    local = pd.DatetimeIndex(near.view("M8[s]"), tz="UTC").tz_convert(zone_named(zone))
    return seconds + (local.tz_localize(None).to_numpy().view(np.int64) - near)


def in_zone(column: pd.Series, zone: str) -> pd.Series:
    """Dates without a zone, taken as that zone's. An hour that comes twice is the first."""
    times = column.dt.start_time if isinstance(column.dtype, pd.PeriodDtype) else column
    times = pd.Series(pd.DatetimeIndex(times), column.index, name=column.name)
    return times.dt.tz_localize(zone_named(zone), np.ones(len(times), bool), timedelta(hours=1))


def without_zone(column: pd.Series) -> pd.Series:
    """Each time as its own clock shows it."""
    if column.dtype.kind == "M":
        plain: pd.Series = column.dt.tz_localize(None)
    else:
        plain = column.map(lambda x: x.replace(tzinfo=None) if isinstance(x, datetime) else x)
    return plain
