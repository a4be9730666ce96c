"""The manual's links, commands and variables all lead somewhere."""

import re
from pathlib import Path

from django.core.management import get_commands

ROOT = Path(__file__).parents[1]
PAGES = {page: page.read_text("utf-8") for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}
MANUAL = "\n".join(PAGES.values())


def prose(page):
    return re.sub(r"```.*?```", "", PAGES[page], flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_has_its_file_and_heading():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    readme = ROOT / "README.md"
    assert {*ROOT.glob("docs/*.md")} - {target for target, _ in links(readme)} == set()


def test_every_command_and_benchmark_that_is_named_exists():
    assert {*re.findall(r"(?<![/\w])ews ([a-z_]+)", MANUAL)} - get_commands().keys() == set()
    named = {*re.findall(r"-m benchmarks\.(\w+)", MANUAL)}
    assert named - {file.stem for file in ROOT.glob("benchmarks/*.py")} == set()


def test_operations_lists_every_variable():
    source = "".join(file.read_text("utf-8") for file in ROOT.glob("ews_project/*.py"))
    listed = re.findall(r"`(EWS_\w+)`", PAGES[ROOT / "docs/operations.md"])
    assert {*re.findall(r'"(EWS_\w+)"', source)} == {*listed}
