"""The manual's code runs, and its links and references hold. docs/contributing.md lists the kinds of block."""

import importlib
import io
import re
import runpy
import shlex
import shutil
import sys
import tomllib
from importlib.metadata import distribution
from pathlib import Path

import pytest

from helpers.reference import ROOT
from svmstruct import cli
from svmstruct.loading.plugins import installed
from svmstruct.structure.dependencies import HOOK_ARGUMENTS

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), ROOT / "examples/README.md"]
FENCE = re.compile(r"^```(\w*)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SCRIPTS = {point.name: point for point in distribution("svmstruct").entry_points.select(group="console_scripts")}
COMMANDS = [
    "svmstruct",
    *(f"svmstruct {name}" for name in [*cli._COMMANDS, *installed(cli.COMMAND_GROUP)]),
    *(name for name in SCRIPTS if name != "svmstruct"),
]


def read(page):
    return page.read_text(encoding="utf-8")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def run_command(program, *arguments):
    return (cli.main if program == "svmstruct" else SCRIPTS[program].load())(list(arguments))


def pretend_to_install(monkeypatch):
    """What `pip install .` would leave, in a folder that is on the path for this test only."""
    settings = tomllib.loads(read(Path("pyproject.toml")))
    project, site = settings["project"], Path("site").resolve()
    info = site / f"{project['name']}-{project['version']}.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {project['name']}\nVersion: {project['version']}\n")
    with (info / "entry_points.txt").open("w") as file:
        for group, points in project["entry-points"].items():
            print(f"[{group}]", *(f"{name} = {target}" for name, target in points.items()), sep="\n", file=file)
    for module in settings["tool"]["hatch"]["build"]["targets"]["wheel"]["include"]:
        shutil.copy(module, site)
    monkeypatch.syspath_prepend(site)
    importlib.invalidate_caches()
    installed.cache_clear()


def run_line(line, monkeypatch):
    words, piped = shlex.split(line, comments=True), ""
    if words[:1] == ["echo"]:
        cut = words.index("|")
        piped, words = " ".join(words[1:cut]) + "\n", words[cut + 1 :]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(piped.encode()))))
    if words == ["pip", "install", "."]:
        pretend_to_install(monkeypatch)
    elif words[:1] == ["python"]:
        monkeypatch.setattr(sys, "argv", words[1:])
        runpy.run_path(words[1], run_name="__main__")
    elif words:
        assert words[0] in SCRIPTS, f"this cannot run here, so fence it as console: {line}"
        assert run_command(*words) == 0, line


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A folder with the examples, after which nothing that a page installed or imported is left."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    installed.cache_clear()
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path.resolve())):
            del sys.modules[name]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_code_of_a_page_runs(page, folder, monkeypatch):
    variables = {"__name__": "__main__"}
    for language, attributes, code in FENCE.findall(read(page)):
        if title := re.search(r'title="([^"]+)"( append)?', attributes):
            with open(title[1], "a" if title[2] else "w", encoding="utf-8") as file:
                file.write(code)
        elif language == "python":
            exec(compile(code, f"a block of {page.name}", "exec"), variables)
        elif language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                run_line(line, monkeypatch)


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
    text = read(ROOT / "docs/hooks.md")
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
