import doctest
import importlib
import pkgutil
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from priorly.datasets import example_path

ROOT = Path(__file__).parents[1]
PACKAGES = [f"priorly.{name}" for name in ("datasets", "reasoning", "learning", "reports")]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# `make test` cannot run inside itself, so make only reads its targets here. `.ci/run` runs them.
SHELL_SETUP = f"""
PATH="{Path(sys.executable).parent}:$PATH"
make() {{ command make --dry-run -C "{ROOT}" "$@"; }}
"""


@pytest.mark.parametrize("package", PACKAGES)
def test_docstrings_and_public_names(package):
    top = importlib.import_module(package)
    assert all(hasattr(top, name) for name in top.__all__)
    for module in pkgutil.walk_packages(top.__path__, f"{package}."):
        assert doctest.testmod(importlib.import_module(module.name)).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pages(page, tmp_path, monkeypatch):
    """Each block runs in turn, beside copies of the bundled examples."""
    shutil.copytree(example_path("asia").parent, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {}
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists()
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", text, re.M | re.S):
        assert language in ("pycon", "sh")
        if language == "pycon":
            examples = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
            assert runner.run(examples, clear_globs=False).failed == 0
            names = examples.globs
        else:
            subprocess.run(["bash", "-euo", "pipefail", "-c", SHELL_SETUP + code], check=True)


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_examples(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(script)])
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out
