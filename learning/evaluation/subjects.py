"""Repeated measures: finding the column that says whose rows they are.

A subject is one of many that stand for others to come, such as a patient. A category, such as a
ward, comes again in new rows and is worth learning from. The cells of the two can be just alike,
so a column is judged first by its name, and then by how the table is built around it.
"""

import re
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...datasets.errors import InputError
from ...datasets.labels import Codes, factorize
from ...reasoning.compute.compiling import Flags
from .ordering import TIME_WORDS, is_filled, name_words, words

_ID_WORDS = words("id uid uuid guid identifier")
# These mark an id only after a subject's noun: "patient no", but not "visit no".
_NUMBER_WORDS = words("# no nr num number code key name idx index ref hash")
_PEOPLE = words(
    """subj patient participant person individual respondent volunteer student pupil player
    athlete speaker donor author"""
)
# Alone, these are as likely to be a count, a size or a make.
_VAGUE = words("household family child engine company")
_OTHERS = words(
    """subject who user customer cust client member account infant baby employee worker driver
    borrower subscriber visitor animal mouse rat cow pig dog bird chick specimen device machine
    vehicle firm pid usubjid patid mrn seqn email"""
)
_SUBJECTS = _PEOPLE | _VAGUE | _OTHERS
_CATEGORIES = TIME_WORDS | words(
    """ward country nation state province region county district city town zone area location
    place neighborhood neighbourhood postcode postal zip department dept type kind class category
    cat group status level grade tier segment channel source method mode plan brand species
    gender sex race ethnicity language currency color colour treatment arm condition diagnosis
    icd job occupation industry education season weather payment rate reason role label age dose
    visit trial wave round item question task stimulus"""
)
_SERIAL = re.compile(r"(\D*)\d+")
# The fewest values, by how plainly the column is named as a subject.
_LEAST_VALUES = {"noun": 3, "word": 5, "id": 8, "layout": 20}
_LEAST_NAMES = 20
_MOST_TRAITS_TRIED, _FIRST_ROWS = 100, 200


class Subject(NamedTuple):
    name: Hashable
    codes: Codes  # by row; a row with a blank is a subject of its own
    is_named: bool  # whether its name says what a subject is, and not only that it is an id


def find_subject(table: pd.DataFrame, distinct: Flags) -> Subject | None:
    """The column that most plainly names a subject, and repeats among the `distinct` rows.

    Of two that are as plain, it is the one that fixes more of the other columns, then the first.
    """
    found = []
    for position, claim in _claims(table).items():
        name, column = table.columns[position], table.iloc[:, position]
        if (codes := _codes(column)) is None:
            continue
        count, own = int(codes.max()) + 1, codes[distinct]
        if count < _LEAST_VALUES[claim] or np.bincount(own[own >= 0]).max(initial=0) < 2:
            continue
        labels = column.dropna().drop_duplicates().astype(str)
        # A "subject" may be maths or history, and an "animal" a cat or a dog.
        is_few_words = count < _LEAST_NAMES and not labels.str.contains(r"\d").all()
        if claim == "word" and is_few_words and name_words(name)[0] not in _PEOPLE:
            continue
        codes = np.where(codes < 0, count + np.arange(len(codes)), codes)
        codes = pd.factorize(codes)[0].astype(np.int32)
        if claim == "layout" and not _is_built_around(table, position, codes, labels):
            continue
        plainness = {"noun": 2, "word": 2, "id": 1, "layout": 0}[claim]
        found.append((plainness, position, Subject(name, codes, plainness == 2)))
    plainest = [own for own in found if own[0] == max(other[0] for other in found)]
    if len(plainest) > 1:
        plainest.sort(key=lambda own: -_traits(table, own[1], own[2].codes))
    return plainest[0][2] if plainest else None


def _claims(table: pd.DataFrame) -> dict[int, str]:
    """By position. Numbers that their name says nothing of must come in runs, as the first show."""
    is_number = np.array([dtype.kind in "iuf" for dtype in table.dtypes], bool)
    first = table.iloc[:_FIRST_ROWS, is_number].to_numpy(np.float64, na_value=np.nan)
    is_mixed = is_number.copy()
    is_mixed[is_number] = (first[1:] != first[:-1]).sum(axis=0) > 0.75 * len(first)
    claims = enumerate(map(_claim, table.columns))
    return {p: claim for p, claim in claims if claim and not (claim == "layout" and is_mixed[p])}


def _claim(name: Hashable) -> str | None:
    """What a name says: a subject's noun as an id, that word alone, an id, or nothing either way.

    >>> [_claim(name) for name in ("subject#", "Patient", "storeID", "x", "ward_id", "visit no")]
    ['noun', 'word', 'id', 'layout', None, None]
    """
    stem, marks = name_words(name), []
    if len(stem) == 1 and stem[0].endswith("id") and stem[0][:-2] in _SUBJECTS:
        return "noun"
    while stem and stem[-1] in _ID_WORDS | _NUMBER_WORDS:
        marks.append(stem.pop())
    if not marks and len(stem) == 2 and stem[0] in _ID_WORDS:  # as in id_patient
        marks.append(stem.pop(0))
    if not stem and marks in (["nr"], ["name"]):
        return "id" if marks == ["nr"] else "word"
    if stem and stem[-1] in _SUBJECTS and (marks or len(stem) == 1):
        return "noun" if marks else "layout" if stem[0] in _VAGUE else "word"
    if stem and stem[-1] in _CATEGORIES:
        return None
    return "layout" if _ID_WORDS.isdisjoint(marks) else "id"


def _codes(column: pd.Series) -> Codes | None:
    """Negative for a blank. None unless the cells are labels or whole numbers."""
    if column.dtype.kind in "bcmM":
        return None
    if column.dtype.kind == "f" and np.modf(column.to_numpy(np.float64, na_value=0))[0].any():
        return None
    try:
        codes = factorize(column)[0]
        filled = is_filled(column)
    except InputError:  # Lists, which are refused later if they are to be learned from.
        return None
    numbered = np.full(len(codes), -1, np.int32)
    numbered[filled] = pd.factorize(codes[filled])[0]
    return numbered


def _is_built_around(table: pd.DataFrame, position: int, codes: Codes, labels: pd.Series) -> bool:
    """Serial labels such as P017 need one more sign, and other labels all three: each one's rows
    together, and two traits."""
    if codes.max() >= len(codes) / 2:  # fewer than two rows each
        return False
    is_together = np.count_nonzero(np.diff(codes)) == codes.max()
    stems = {match and match[1] for match in map(_SERIAL.fullmatch, labels[:1000])}
    if len(stems) == 1 and (stem := stems.pop()):
        is_category = bool(_CATEGORIES.intersection(name_words(stem)))
        return not is_category and (is_together or _traits(table, position, codes) > 0)
    return bool(is_together) and _traits(table, position, codes) > 1


def _traits(table: pd.DataFrame, position: int, codes: Codes) -> int:
    """How many other columns differ between subjects and never within one, as sex does."""
    firsts, count = np.unique(codes, return_index=True)[1], 0
    for other, (_, column) in enumerate(table.iloc[:, :_MOST_TRAITS_TRIED].items()):
        try:
            cells = factorize(column)[0].astype(np.intp) + 1
        except InputError:
            continue
        own = cells[firsts]
        if other != position and np.array_equal(own[codes], cells):
            # In a table sorted by age, an age group is constant within ages too, but in one run.
            is_band = np.count_nonzero(np.diff(own)) < len(np.unique(own)) < len(own)
            count += not is_band and np.bincount(own).max() < 0.9 * len(own)
    return count
