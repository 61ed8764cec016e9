"""`svmstruct new`."""

import re
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from string import Template

from svmstruct.base.errors import InputError, UsageError
from svmstruct.cli.arguments import Parser
from svmstruct.loading.plugins import installed


def main(argv: Sequence[str]) -> None:
    parser = Parser(
        "svmstruct new NAME [--package]",
        "Write a working plugin, with sample data and a test, into the new folder NAME.",
        "svmstruct new stemmer",
    )
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--package", action="store_true", help="make it installable, with its entry point")
    arguments = parser.parse(argv)
    folder = Path(arguments.name)
    name, word = folder.name, folder.name.replace("-", "_")
    if not re.fullmatch(r"[A-Za-z][\w-]*", name, re.ASCII) or name in installed():
        raise UsageError(f"{name!r} will not do: a name has letters, digits, - and _, and is not an installed plugin's")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError("it exists already; nothing was written", folder)

    source = f"svmstruct_{word}/__init__.py" if arguments.package else f"{word}.py"
    contents = {source: "plugin.py.txt", "sample.txt": "sample.txt", f"test_{word}.py": "test.py.txt"}
    if arguments.package:
        contents["pyproject.toml"] = "pyproject.toml.txt"
    for target, template in contents.items():
        text = Template(files("svmstruct.cli").joinpath("scaffold", template).read_text(encoding="utf-8"))
        (folder / target).parent.mkdir(parents=True, exist_ok=True)
        filled = text.substitute(name=name, module=f"svmstruct_{word}", plugin=f'HERE / "{source}"')
        (folder / target).write_text(filled, encoding="utf-8")

    plugin = f"--plugin {name if arguments.package else source}"
    steps = [f"cd {folder}"]
    if arguments.package:
        steps.append("pip install -e .")
    steps += [
        f"svmstruct check {plugin} sample.txt",
        f"svmstruct learn {plugin} sample.txt {word}.model",
        f"svmstruct classify {plugin} sample.txt {word}.model",
    ]
    print(f"wrote {', '.join(contents)} in {folder}. Next:", *steps, sep="\n  ")
