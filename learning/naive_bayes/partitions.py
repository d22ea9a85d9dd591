"""The pooling of naive Bayes models of a table's Dask partitions into that of the whole."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ...datasets.frames import is_dask
from ...datasets.labels import Codebook, sorted_labels
from ...datasets.schema import Schema
from ...reasoning._jit.compiler import Floats, Ints
from .._base.targets import ClassWeight, Target, class_weighted, label_array
from ..drift.profile import Profile
from .statistics import Counts, Moments


def union(lists: Iterable[Iterable[Any]]) -> Codebook:
    return Codebook(sorted_labels({label for labels in lists for label in labels}))


def places_in(book: Codebook, labels: Iterable[Any]) -> Ints:
    return np.array([book.code(label) for label in labels], np.int64)


def class_weighted_lazily(y: Any, sample_weight: Any, class_weight: ClassWeight) -> Any:
    """The weights of Dask's rows. A partition cannot balance the classes, or know them all."""
    if class_weight is None or not is_dask(y):
        return sample_weight
    totals = (
        y.value_counts() if sample_weight is None else sample_weight.groupby(y).sum()
    ).compute()
    totals = totals[totals > 0].astype(np.float64)
    classes = Target(np.arange(len(totals)), label_array(totals.index), None, totals.to_numpy())
    by_class = dict(class_weighted(classes, class_weight).row_weights / totals)
    weights = y.astype(object).map(by_class, meta=(None, np.float64)).fillna(0)
    return weights if sample_weight is None else weights * sample_weight


def pooled(parts: Sequence[Any]) -> Any:
    """A part without rows is None, and so is a pool of nothing else."""
    if not (models := [model for model in parts if model is not None]):
        return None
    schema = Schema.pooled([model.schema_ for model in models])
    classes = union(model.classes_.tolist() for model in models)
    whole = type(models[0])(**models[0].get_params())
    whole._set_labels(schema, Target(np.empty(0), label_array(classes.labels), models[0]._target))
    named = zip(schema.names.labels, schema.categories, strict=True)
    books = {name: book for name, book in named if book is not None}
    origin = np.zeros(schema.numeric.sum())
    for model in reversed(models):
        origin[schema.slots[np.flatnonzero(model.schema_.numeric)]] = model._moments.origin
    whole._profile = Profile.pooled([model._profile for model in models], schema)
    whole.class_count_ = np.zeros(len(classes))
    whole._moments = Moments.empty(origin, len(classes), whole.density == "robust")
    whole._rows_and_weight = sum(model._totals() for model in models)
    whole._counts = [Counts(np.zeros((len(book), len(classes)))) for book in books.values()]
    for model in models:
        part, places = model.schema_, places_in(classes, model.classes_.tolist())
        whole.class_count_[places] += model.class_count_
        slots = schema.slots[np.flatnonzero(part.numeric)]
        whole._moments = whole._moments.plus(model._moments, slots, places)
        for (name, book), counts in zip(books.items(), whole._counts, strict=True):
            if (position := part.names.find(name)) < 0:  # a part of a date that is all blank here
                continue
            cells = np.ix_(places_in(book, part.categories[position].labels), places)
            counts.table[cells] += model._counts[part.slots[position]].table
    return whole


class WordCounts(NamedTuple):
    """What naive Bayes for text keeps of some rows. The arrays are by class."""

    classes: Any
    target: Any
    vocabulary: Any  # None for a matrix of counts
    words: Floats
    rows: Floats
    texts: Floats  # the rows whose text is not blank
    others: Any  # the model of the other columns
    weighted_rows: int  # how many have a weight above zero
    profile: Profile | None

    @classmethod
    def pooled(cls, parts: Sequence[Self | None]) -> Self | None:
        if not (counted := [part for part in parts if part is not None]):
            return None
        classes = union(part.classes.tolist() for part in counted)
        vocabulary = union(part.vocabulary for part in counted)
        words = np.zeros((len(classes), len(vocabulary)))
        rows, texts = np.zeros((2, len(classes)))
        for part in counted:
            places = places_in(classes, part.classes.tolist())
            words[np.ix_(places, places_in(vocabulary, part.vocabulary))] += part.words
            rows[places] += part.rows
            texts[places] += part.texts
        labels, others = label_array(classes.labels), pooled([part.others for part in counted])
        target, weighted_rows = counted[0].target, sum(part.weighted_rows for part in counted)
        profile = Profile.pooled([part.profile for part in counted])
        return cls(
            labels, target, vocabulary.labels, words, rows, texts, others, weighted_rows, profile
        )
