"""Command lines whose options depend on the plugins that they name."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from svmstruct.base.errors import PluginError, UsageError
from svmstruct.base.options import Option, suggestion


class Parser(argparse.ArgumentParser):
    """An argument parser that raises UsageError, takes `Option`s, and ends its help with an example."""

    def __init__(self, usage: str, description: str, example: str) -> None:
        super().__init__(
            usage=usage,
            description=description,
            epilog="example:\n" + "\n".join(f"  {line}" for line in example.splitlines()),
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        self._negative_number_matcher = re.compile(r"-\.?\d|-inf$")  # so that -1e-3 is a value
        self._declared: dict[str, Option] = {}
        self._command = re.split(r" [-\[A-Z]", usage)[0]

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see `{self._command} --help`)")

    def add_plugin(self, help: str = "an installed plugin or a Python file; repeat it to layer several") -> None:
        self.add_argument("--plugin", action="append", default=[], metavar="NAME|FILE.py", help=help)

    def add_model_to_write(self, name: str) -> None:
        self.add_argument(name, type=_model_file, metavar=name.upper(), help="the model file to write")

    def add_json(self) -> None:
        self.add_argument("--json", action="store_true", help="print the result as one JSON object")

    def add_report(self, help: str) -> None:
        self.add_argument("--report", type=_page, metavar="FILE.html", help=help)

    def add_argument(self, *flags: Any, **settings: Any) -> argparse.Action:
        try:
            return super().add_argument(*flags, **settings)
        except argparse.ArgumentError as error:
            raise PluginError(f"a plugin's option clashes with another, so rename it: {error}") from None

    def add_options(self, options: Iterable[Option]) -> None:
        for option in options:
            self._declared[option.name] = option
            self._add_option(option)

    def _add_option(self, option: Option) -> None:
        shows_default = option.default is not None and option.default is not False
        text = option.help + (f" (default: {option.default})" if shows_default else "")
        common: dict[str, Any] = {"dest": f"option.{option.name}", "default": None, "help": text.replace("%", "%%")}
        if not option.help:
            common["help"] = argparse.SUPPRESS
        if option.type is not bool:
            choices = "|".join(map(str, option.choices or ()))
            self.add_argument(*option.spellings, metavar=option.metavar or choices or option.name.upper(), **common)
        else:
            action: Any = "store_true" if option.default is False else argparse.BooleanOptionalAction
            self.add_argument(*option.spellings, action=action, **common)

    def parse(self, argv: Sequence[str], explain_unknown: Any = None) -> argparse.Namespace:
        """The arguments, with the given `Option`s in `.options` and the files that they name in `.inputs`."""
        for word in argv:
            flag = word.partition("=")[0] if word.startswith("--") else word[:2]
            if word == "--":
                break
            if re.fullmatch(r"--?[A-Za-z][\w-]*", flag) and flag not in self._option_string_actions and word != "-inf":
                if explain_unknown is not None:
                    explain_unknown(flag)
                self.error(f"unknown option {flag}{suggestion(flag, self._option_string_actions)}")
        arguments = self.parse_intermixed_args(argv)
        values = {name: getattr(arguments, f"option.{name}") for name in self._declared}
        arguments.options = {name: value for name, value in values.items() if value is not None}
        named = [value for name, value in arguments.options.items() if self._declared[name].names_input]
        code = [value for name, value in arguments.options.items() if self._declared[name].is_code]
        named += [value.rpartition(":")[0] if ".py:" in value else value for value in code]
        named += [spec for spec in getattr(arguments, "plugin", ()) if spec.endswith(".py")]
        arguments.inputs = [path for value in named for path in [value, *value.split(",")] if os.path.exists(path)]
        return arguments


def _model_file(path: str) -> str:
    if path == "-":
        raise argparse.ArgumentTypeError("the model must go to a file, not to standard output")
    return path


def _page(path: str) -> str:
    if not path.lower().endswith((".html", ".htm")):
        raise UsageError(f"--report needs a file whose name ends in .html, not {path}")
    return path


def values_of(flag: str, argv: Sequence[str]) -> list[str]:
    """The values given for a flag, found before the other options are known."""
    values: list[str] = []
    for place, word in enumerate(argv):
        if word == flag:
            values += argv[place + 1 : place + 2]
        elif word.startswith(f"{flag}="):
            values.append(word.removeprefix(f"{flag}="))
    return values


def wants_help(argv: Sequence[str]) -> bool:
    return "-h" in argv or "--help" in argv
