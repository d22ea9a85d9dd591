"""The reasons that `priorly predict` can add to each row."""

from typing import Annotated, Any

import pandas as pd
from typer import Option

from ...datasets._base.errors import collected_warnings

Reasons = Annotated[
    int,
    Option(
        min=0,
        max=100,
        metavar="N",
        help="Add each row's N main reasons, in words such as 'age = 81 (+0.12)'.",
        show_default=False,
    ),
]


def with_reasons(learner: Any, frame: pd.DataFrame, added: pd.DataFrame, n: int) -> pd.DataFrame:
    """`added` holds the frame's answers, row for row, whose warnings have been given."""
    if not n:
        return added
    from ...learning._base.checking import unchecked

    with collected_warnings(), unchecked():
        reasons = learner.reasons(frame, n)
    return pd.concat([added, reasons.set_axis(added.index)], axis=1)


def reasons_notice(learner: Any) -> str:
    from ...learning.attribution.reasons import meaning

    return meaning(learner)
