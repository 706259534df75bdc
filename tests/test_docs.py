"""Every example in the manual runs, in a folder that holds a copy of data/."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMAND = re.compile(r"^\$ recsys (.*)\n((?:[^$].*\n)*)", re.MULTILINE)


def words(output):
    """With scores as numbers, whose last digits may differ between processors."""
    found = output.replace("±", "").split()
    return [float(word) if re.fullmatch(r"-?\d+\.\d+", word) else word for word in found]


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=() if page.stem in ("README", "tutorial") else pytest.mark.slow)
        for page in PAGES
        if BLOCK.search(page.read_text())
    ],
    ids=lambda page: page.name,
)
def test_examples_run(page, tmp_path, monkeypatch, cli):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for command, shown in COMMAND.findall(code.replace("\\\n", " ")):
            result = cli(*shlex.split(command, comments=True))
            assert result.status == 0, f"recsys {command}: {result.err}"
            assert not shown or words(result.out) == pytest.approx(words(shown), abs=0.01)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
