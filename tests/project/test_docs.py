"""The manual's code runs, and its links and references hold. docs/contributing.md lists the kinds of block."""

import re
import shutil

import pytest

from helpers.pages import FENCE, SCRIPTS, is_shown, run_command, run_page
from helpers.reference import ROOT
from svmstruct import cli
from svmstruct.loading.plugins import installed
from svmstruct.structure.dependencies import HOOK_ARGUMENTS

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), ROOT / "examples/README.md"]
COMMANDS = [
    "svmstruct",
    *(f"svmstruct {name}" for name in [*cli._COMMANDS, *installed(cli.COMMAND_GROUP)]),
    *(name for name in SCRIPTS if name != "svmstruct"),
]


def read(page):
    return page.read_text(encoding="utf-8")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_code_of_a_page_runs(page, tmp_path, capfd):
    if page.name == "torch.md":
        pytest.importorskip("torch", reason="the extra `torch` is not installed")
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("__pycache__"))
    run_page(name_of(page), read(page), tmp_path, capfd)


def test_output_that_differs_is_noticed():
    assert is_shown("f1  0.92 in … s", "so f1 0.9252 in 3.1 s")
    assert not is_shown("f1 0.92", "f1 0.71")
    assert not is_shown("f1 0.92", "recall 0.92")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_relative_links_resolve(page):
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", FENCE.sub("", read(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_every_hook_is_documented_with_its_arguments():
    text = read(ROOT / "docs/hooks.md") + read(ROOT / "docs/advanced-hooks.md")
    assert [name for name, arguments in HOOK_ARGUMENTS.items() if f"`{name}({', '.join(arguments)})`" not in text] == []


def test_every_example_has_a_command():
    text = read(ROOT / "examples/README.md")
    assert [path for path in map(name_of, ROOT.glob("examples/**/*.py")) if path not in text] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(command, capsys):
    try:
        status = run_command(*command.split(), "--help")
    except SystemExit as stop:
        status = stop.code
    assert status == 0
    assert command in capsys.readouterr().out.partition("example:")[2]


def test_the_plugin_in_the_readme_gives_the_answer_that_it_shows(capsys):
    (code,) = (code for language, _, code in FENCE.findall(read(ROOT / "README.md")) if language == "python")
    exec(code, {"__name__": "__main__"})
    assert capsys.readouterr().out == code.rpartition("# ")[2]
