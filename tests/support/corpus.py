"""Other people's files, which cannot be shipped. Tests that need them skip without them."""

import os
from pathlib import Path

import pytest

FOLDER = Path(os.environ.get("PRIORLY_CORPUS", Path(__file__).parents[3] / "shared" / "corpus"))


def corpus_file(name):
    if not (FOLDER / name).exists():
        pytest.skip(f"the corpus has no {name}; set PRIORLY_CORPUS to its folder")
    return FOLDER / name
