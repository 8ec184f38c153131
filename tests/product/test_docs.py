"""Every command and snippet of the manual runs, and every link leads somewhere."""

import re
import runpy
import shlex
from pathlib import Path

import pytest

import lapopt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def commands(block):
    lines = block.replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("lapopt ")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_page_runs(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if file := re.match(r"# file: (\S+)\n", block):
            content = block if language == "toml" else block[file.end() :]
            (tmp_path / file[1]).write_text(content, encoding="utf-8")
        elif language == "python":
            (tmp_path / "snippet.py").write_text(block, encoding="utf-8")
            names = runpy.run_path("snippet.py", names, run_name="snippet")
        elif language == "sh":
            for arguments in commands(block):
                done = cli(*arguments)
                assert done.returncode == 0, f"{arguments}: {done.stderr}"


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links(page):
    text = BLOCK.sub("", page.read_text(encoding="utf-8"))
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists(), target


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_every_setting_is_documented():
    from lapopt.optimize.settings import Settings

    page = (ROOT / "docs/problems.md").read_text(encoding="utf-8")
    assert [key for key in Settings.model_fields if f"`{key}`" not in page] == []


@pytest.mark.parametrize("name", lapopt.__all__)
def test_every_public_name_exists_and_has_a_docstring(name):
    assert getattr(lapopt, name).__doc__
