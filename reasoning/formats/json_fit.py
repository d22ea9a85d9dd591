"""What a fitted network remembers, as fields of its JSON file. Reading checks every number."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...datasets._base.errors import InputError, shown
from .._jit.compiler import Floats
from ..bayes.hybrid import local_regression
from ..bayes.model import Model
from ..bayes.uncertainty.fit import Fit, NodeFit, RegressionFit, TableFit

Fields = dict[str, Any]

_MOST_WHOLE = 2.0**53


def fit_to_json(fit: Fit) -> Fields:
    fields = {
        "effective_rows": fit.effective_rows,
        "trace": [x if math.isfinite(x) else str(x) for x in map(float, fit.trace)],
        "converged": fit.converged,
        "equivalent_sample_size": fit.equivalent_sample_size and float(fit.equivalent_sample_size),
        "design": fit.design,
        "shares": fit.is_of_shares or None,
    }
    return {name: value for name, value in fields.items() if value is not None}


def node_fit_to_json(fit: Fit, v: int) -> Fields | None:
    node, fields = fit.nodes[v], dict[str, Any]()
    if node is None:
        return None
    if isinstance(node, RegressionFit):
        fields |= {"root": node.root.tolist(), "prior_shares": node.prior_shares.tolist()}
        fields |= {} if node.freedom is None else {"freedom": node.freedom}
    else:
        arrays = {"counts": node.counts, "strengths": node.strengths, "lost": node.lost}
        arrays["row_effects"] = node.row_effects
        fields |= {name: _packed(x) for name, x in arrays.items() if x is not None}
        fields |= {} if node.given is None else {"pseudocounts": node.given.tolist()}
    return fields | ({"design_effect": fit.design_effects[v]} if v in fit.design_effects else {})


def _packed(array: Floats) -> list[float] | Fields:
    """A flat list; or if most are one usual number, the others and the gaps between them."""
    values = array.ravel()
    usual = np.partition(values, len(values) // 2)[len(values) // 2]
    places = np.flatnonzero(values != usual)
    if 2 * len(places) + 16 > len(values):
        return _listed(values)
    gaps = np.diff(places, prepend=-1).tolist()
    return {"usual": float(usual), "gaps": gaps, "values": _listed(values[places])}


def _listed(values: Floats) -> list[float]:
    is_whole = ((values % 1 == 0) & (values < _MOST_WHOLE)).all()
    return list((values.astype(np.int64) if is_whole else values).tolist())


def fit_from_json(fields: Fields, nodes: Sequence[Fields | None], model: Model) -> Fit:
    fits, effects = [], {}
    for v, node in enumerate(nodes):
        try:
            fits.append(None if node is None else _node_fit(node, model, v))
            if node and "design_effect" in node:
                effects[v] = _positive(node["design_effect"])
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(
                f"the fit of {shown(model.names.labels[v])} does not suit its node "
                f'({str(error)[:200]}). Fit it again, or remove the "fit" on the first line.'
            ) from None
    size, design = fields.get("equivalent_sample_size"), fields.get("design")
    if design is not None:
        rows, reason = design
        design = int(_positive(rows)), str(reason)
    return Fit(
        tuple(fits),
        float(_amounts(fields["effective_rows"])),
        tuple(map(float, fields["trace"])),
        bool(fields["converged"]),
        None if size is None else _positive(size),
        design,
        effects,
        bool(fields.get("shares")),
    )


def _node_fit(fields: Fields, model: Model, v: int) -> NodeFit:
    if v in model.noisy:
        raise ValueError("a noisy node has no counts")
    if v in model.regressions:
        size = sum(x.size for x in local_regression((), model.regressions[v]).arrays)
        shares = _amounts(fields["prior_shares"]).ravel()
        root = np.array(fields["root"], np.float64)
        if root.shape != (size, len(shares)) or not np.isfinite(root).all() or (shares > 1).any():
            raise ValueError(f"its root needs {size} rows, with a number for each share up to 1")
        freedom = _positive(fields["freedom"]) if "freedom" in fields else None
        return RegressionFit(root, shares, freedom)
    table = model.table(v)
    counts, rows = _unpacked(fields["counts"], table.shape), table.shape[:-1]
    lost, effects = (
        _unpacked(fields[x], rows) if x in fields else None for x in ("lost", "row_effects")
    )
    if effects is not None:
        _positive(effects.min())
    if "strengths" in fields:
        return TableFit(counts, None, _unpacked(fields["strengths"], rows), lost, effects)
    if np.broadcast_shapes((given := _amounts(fields["pseudocounts"])).shape, table.shape) != (
        table.shape
    ):
        raise ValueError(f"its pseudocounts must fit the shape {table.shape}")
    return TableFit(counts, given, None, lost, effects)


def _unpacked(packed: Any, shape: tuple[int, ...]) -> Floats:
    if not isinstance(packed, dict):
        return _amounts(packed).reshape(shape)
    values, gaps = (
        np.full(math.prod(shape), _positive(packed["usual"], 0)),
        _amounts(packed["gaps"]),
    )
    if (gaps % 1).any() or not gaps.all() or gaps.sum() > len(values):
        raise ValueError("its gaps must be whole steps within the table")
    values[gaps.cumsum().astype(np.int64) - 1] = _amounts(packed["values"]).reshape(gaps.shape)
    return values.reshape(shape)


def _amounts(given: Any) -> Floats:
    values = np.array(given, np.float64)
    if not ((values >= 0) & (values < np.inf)).all():
        raise ValueError("its numbers must be finite and not negative")
    return values


def _positive(given: Any, least: float = 1e-300) -> float:
    if (value := float(_amounts(given))) < least:
        raise ValueError("a size must be above 0")
    return value
