"""What a row is compared with: the training table, as far as a model keeps a summary of it."""

import numpy as np

from ...datasets.encoded import Encoded
from ...datasets.labels import BLANK
from ...datasets.schema import Schema
from ...reasoning._jit.compiler import Floats
from .._base.estimators import TableLearner


def blank_rows(schema: Schema, count: int) -> Encoded:
    numeric = int(schema.numeric.sum())
    codes = np.full((len(schema.names) - numeric, count), BLANK, np.int32)
    return Encoded(schema, np.full((numeric, count), np.nan), codes)


def background_rows(model: TableLearner, count: int, random: np.random.Generator) -> Encoded:
    """A model from an older file has no profile, and is compared with knowing nothing."""
    profile = model._profile
    return profile.draw(count, random) if profile else blank_rows(model.schema_, count)


def blank_shares(model: TableLearner) -> Floats:
    return model._profile.blank_shares if model._profile else np.zeros(len(model.schema_.names))
