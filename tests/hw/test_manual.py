"""The manual: the tutorial's commands run, and every link leads somewhere."""

import glob
import re
import shlex

import pytest

from tests.helpers import ROOT, needs_verilator, simkrt

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@needs_verilator
def test_the_tutorial_runs_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(), re.DOTALL)
    printed = {}
    for line in "".join(blocks).splitlines():
        program, *words = shlex.split(line)
        assert program == "simkrt"
        # As a shell would expand them.
        arguments = [name for word in words for name in sorted(glob.glob(word)) or [word]]  # noqa: PTH207
        printed[words[0]] = simkrt(*arguments).stdout
    assert printed["classify"].count("\tseven\t") > len(printed["classify"].splitlines()) / 2
    assert "with an engine" in printed["estimate"]
    assert "Mismatches  0 in" in printed["simulate"]
    assert (tmp_path / "report.html").is_file() and (tmp_path / "project" / "README.md").is_file()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
            assert anchor in slugs, f"{target}#{anchor}"
