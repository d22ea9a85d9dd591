"""Keeping dates within those of training.

Every new row is later than the training rows. Scaled by their spread, a date a year on would
outweigh all the other columns in a distance or a weighted sum.
"""

import numpy as np

from ...datasets.encoded import Encoded
from ...reasoning.compute.compiling import Floats
from ..soundness import has_form
from .scaling import Scaling


def date_bounds(table: Encoded, scaling: Scaling) -> Floats | None:
    """The least and the greatest value of each numeric column: infinite, but for dates."""
    schema = table.schema
    if "dates" not in schema.units:
        return None
    is_date = np.equal(schema.units, "dates")[schema.numeric] & (scaling.known > 0)
    return np.where(is_date, [scaling.low, scaling.high], [[-np.inf], [np.inf]])


def within(table: Encoded, bounds: Floats | None) -> Encoded:
    if bounds is None:
        return table
    return Encoded(table.schema, table.numbers.clip(*bounds[:, :, None]), table.codes)


def are_bounds(bounds: Floats | None, columns: int) -> bool:
    return bounds is None or has_form(bounds, np.float64, 2, columns)
