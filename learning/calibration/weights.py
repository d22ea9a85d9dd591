"""How much some weighted or grouped rows tell, and how far a share of them can be trusted."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...reasoning._jit.compiler import Floats


def effective_rows(weights: Floats, groups: NDArray[np.integer] | None = None) -> float:
    """Kish's effective size. A group counts as one row, which errs on the safe side."""
    totals = weights if groups is None else np.bincount(groups, weights)
    totals = totals / totals.max() if totals.any() else totals
    return float(totals.sum() ** 2 / max(totals @ totals, 1))


def wilson(share: Any, rows: Any, z: float = 1.96) -> tuple[Any, Any]:
    """Wilson's interval, which reaches `z` standard errors each way."""
    middle, half = rows * share + z**2 / 2, z * np.sqrt(rows * share * (1 - share) + z**2 / 4)
    return (middle - half) / (rows + z**2), (middle + half) / (rows + z**2)
