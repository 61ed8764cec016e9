"""Running the code of a page of the manual. docs/contributing.md lists the kinds of block."""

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
from typing import NamedTuple

import pytest

from svmstruct import cli
from svmstruct.loading.plugins import installed

FENCE = re.compile(r"^```(\w*)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
NUMBER = re.compile(r"(-?\d+(?:\.\d+)?)")
SCRIPTS = {point.name: point for point in distribution("svmstruct").entry_points.select(group="console_scripts")}


class Block(NamedTuple):
    """With a `file`, the code is written there, and not run."""

    language: str
    code: str
    file: str | None
    appends: bool


def blocks_of(text):
    """Those that are run, written to a file, or compared with the output."""
    blocks = []
    for language, attributes, code in FENCE.findall(text):
        if title := re.search(r'title="([^"]+)"( append)?', attributes):
            blocks.append(Block(language, code, title[1], bool(title[2])))
        elif language in ("python", "sh") or attributes.strip() == "output":
            blocks.append(Block(language, code, None, False))
    return blocks


def run_command(program, *arguments):
    return (cli.main if program == "svmstruct" else SCRIPTS[program].load())(list(arguments))


def pretend_to_install(monkeypatch):
    """What `pip install .` would leave, in a folder that is on the path for this test only."""
    settings = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))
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


def is_shown(line, printed):
    """Spaces and rules do not count, and … stands for anything. Numbers may differ as they do between processors."""
    pieces = NUMBER.split(" ".join(line.strip("─ ").split()))
    pattern = NUMBER.pattern.join(".*".join(map(re.escape, words.split("…"))) for words in pieces[::2])
    expected = pytest.approx(list(map(float, pieces[1::2])), rel=0.1, abs=0.02)
    matches = (re.search(pattern, " ".join(one.split())) for one in printed.splitlines())
    return any(match and list(map(float, match.groups())) == expected for match in matches)


def run_page(name, text, folder, capfd=None):
    """Run it in a folder that holds `examples/`. Nothing that it installed or imported is left afterwards.

    With `capfd`, each block of output is compared with what was printed since the one before.
    """
    variables = {"__name__": "__main__"}
    try:
        with pytest.MonkeyPatch.context() as monkeypatch:
            monkeypatch.chdir(folder)
            monkeypatch.setattr(sys, "path", sys.path.copy())
            for block in blocks_of(text):
                if block.file:
                    with open(block.file, "a" if block.appends else "w", encoding="utf-8") as file:
                        file.write(block.code)
                elif block.language == "python":
                    exec(compile(block.code, f"a block of {name}", "exec"), variables)
                elif block.language != "sh":
                    printed = "".join(capfd.readouterr()) if capfd else None
                    wrong = [line for line in block.code.splitlines() if capfd and not is_shown(line, printed)]
                    assert not wrong, f"{name} shows {wrong}, but the output is:\n{printed}"
                else:
                    for line in block.code.replace("\\\n", " ").splitlines():
                        run_line(line, monkeypatch)
    finally:
        forget_modules_in(folder)


def forget_modules_in(folder):
    installed.cache_clear()
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(folder.resolve())):
            del sys.modules[name]
