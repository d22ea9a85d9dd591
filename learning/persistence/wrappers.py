"""What the wrappers store beside their fitted learner. See `learners.py` for the rules."""

import numpy as np

from ..calibration.conformal import Errors, Spread
from ..calibration.rules import DecisionRule, HeldOutRows
from ..calibration.scaling import Calibration
from ..calibration.trade_off import TradeOff
from .forms import (
    FLOAT,
    FLOATS,
    INT,
    INTS,
    MATRIX,
    TEXT,
    Field,
    Fields,
    array,
    nullable,
    record,
    sequence,
)
from .values import VALUE

_CALIBRATION = record(
    Calibration,
    doubt=Field("doubt", FLOAT),
    slopes=Field("slopes", FLOATS, None),
    biases=Field("biases", FLOATS, None),
    centre=Field("centre", FLOATS, None),
    spread=Field("spread", FLOAT),
)
_TRADE_OFF = record(
    TradeOff,
    thresholds=Field("thresholds", FLOATS),
    lowest=Field("lowest", FLOATS),
    hits=Field("hits", FLOATS),
    flagged=Field("flagged", FLOATS),
    spreads=Field("spreads", MATRIX),
    positives=Field("positives", FLOAT),
    rows=Field("rows", FLOAT),
)
_HELD_OUT_ROWS = record(
    HeldOutRows,
    probabilities=Field("probabilities", array(np.float32, 2)),
    actual=Field("actual", INTS),
    weights=Field("weights", FLOATS),
)
_RULE = record(
    DecisionRule,
    positive=Field("positive", VALUE),
    threshold=Field("threshold", FLOAT),
    goal=Field("goal", TEXT),
    cost=Field("cost", FLOAT),
    figures=Field("_figures", MATRIX),
    positive_code=Field("_code", INT),
    costs=Field("_costs", MATRIX, None),
    choice=Field("_choice", TEXT),
)
_ERRORS = record(
    Errors,
    spread=Field(
        "spread",
        record(
            Spread,
            knots=Field("knots", FLOATS),
            below=Field("below", FLOATS),
            above=Field("above", FLOATS),
        ),
    ),
    scores=Field("scores", FLOATS),
    covered=Field("covered", FLOATS),
    rows=Field("rows", FLOAT),
    least=Field("least", FLOAT),
    floor=Field("floor", FLOAT),
    zeros=Field("zeros", FLOAT),
    ends=Field("ends", FLOATS),
)
_SCORES = {"held_out_scores": Field("held_out_scores_", VALUE)}

CALIBRATED: Fields = _SCORES | {
    "calibration": Field("_calibration", _CALIBRATION),
    "trade_offs": Field("_trade_offs", sequence(_TRADE_OFF)),
    "held_out_rows": Field("_sample", nullable(_HELD_OUT_ROWS)),
    "rule": Field("rule_", nullable(_RULE)),
}
CONFORMAL: Fields = _SCORES | {"errors": Field("_errors", _ERRORS)}
