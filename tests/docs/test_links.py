import re
from pathlib import Path

import pytest
from typer.main import get_command

from nsexport.cli.app import app

ROOT = Path(__file__).parents[2]
DOCS = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *DOCS, *sorted(ROOT.glob("examples/*/*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_relative_link_and_anchor_resolves(page):
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not resolves(page, link)] == []


def test_the_readmes_table_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\((docs/.*?)\)", prose(ROOT / "README.md"), re.MULTILINE)
    assert sorted(ROOT / path for path in listed) == DOCS


def test_the_command_line_page_names_every_command_and_option():
    page = prose(ROOT / "docs/reference/cli.md")
    commands = get_command(app).commands
    options = {option for one in commands.values() for param in one.params for option in param.opts if option[0] == "-"}
    assert commands.keys() - set(re.findall(r"^\| `([a-z]+)", page, re.MULTILINE)) == set()
    assert options - set(re.findall(r"--[a-z-]+", page)) == set()


def test_every_page_that_a_source_file_names_exists():
    folders = ("functions", "infra", "benchmarks", "examples")
    files = [*(file for folder in folders for file in (ROOT / folder).rglob("*.py")), ROOT / "nsexport.toml"]
    named = {page for file in files for page in re.findall(r"docs/[\w/]+\.md", file.read_text(encoding="utf-8"))}
    assert named
    assert {page for page in named if not (ROOT / page).exists()} == set()
