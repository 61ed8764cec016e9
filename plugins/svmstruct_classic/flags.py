"""The original programs' command lines: flags first, each with a separate value, and then the files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from svmstruct import Option, UsageError
from svmstruct.blocks import bounded, positive

_real, _whole = bounded(float, -1e300), bounded(int, 0)


def flag(spelling: str, kind: Any, default: Any, help: str, choices: Sequence[int] | None = None) -> Option:
    return Option(spelling, kind, default, help, choices, flags=(spelling,))


_NO_EFFECT = "tuned the old solver; no effect"
LEARN = [
    flag("-c", positive, None, "C, the weight of the mean slack against the margin (required)"),
    flag("-p", int, 1, "1 for linear slacks, 2 for squared ones", (1, 2)),
    flag("-o", int, 2, "1 rescales the slack, 2 the margin", (1, 2)),
    flag("-l", _whole, 0, "the loss function"),
    flag("-e", positive, 0.1, "stop at a certified gap of C times this"),
    flag("-w", int, 4, "the old algorithm; all have one optimum, and take the same route here", range(5)),
    flag("-a", str, None, "write the dual values to this file"),
    flag("-v", int, 1, "0 is silent"),
    flag("-t", int, 0, "kernel: 0 linear, 1 (s a·b + r)^d, 2 exp(-g |a-b|²), 3 tanh(s a·b + r)", range(5)),
    flag("-d", bounded(int, 1), 3, "d of the kernel"),
    flag("-g", positive, 1.0, "g of the kernel"),
    flag("-s", _real, 1.0, "s of the kernel"),
    flag("-r", _real, 1.0, "r of the kernel"),
    flag("-u", str, "empty", "stored in the model; no effect"),
    *(flag(f"-{letter}", _real, default, _NO_EFFECT) for letter, default in [("k", 100), ("f", 5)]),
    *(flag(f"-{letter}", _real, None, _NO_EFFECT) for letter in "bqnmh#y"),
]
CLASSIFY = [flag("-v", int, 1, "0 is silent"), flag("-y", _real, None, _NO_EFFECT)]


class CommandLine(NamedTuple):
    """`values` are by flag, such as "-c". `others` are the `--` flags that are not declared, with their values."""

    values: dict[str, Any]
    given: set[str]
    others: list[tuple[str, str]]
    files: list[str]


class Program(NamedTuple):
    """`files` maps each operand to its default, or None. A later flag replaces an earlier one of the same spelling."""

    name: str
    flags: Sequence[Option]
    files: Mapping[str, str | None]
    example: str
    takes_others: bool = False

    @property
    def _declared(self) -> dict[str, Option]:
        return {option.name: option for option in self.flags}

    def help(self) -> str:
        operands = " ".join(name if default is None else f"[{name}]" for name, default in self.files.items())
        flags = (
            f"  {one.name:<4} {one.help}" + ("" if one.default is None else f" (default: {one.default})")
            for one in self._declared.values()
        )
        defaults = (f"{name} defaults to {default}." for name, default in self.files.items() if default)
        return "\n".join(
            [f"usage: {self.name} [flags] {operands}", *defaults, "", *flags, "", f"example: {self.example}"]
        )

    def parse(self, argv: Sequence[str]) -> CommandLine | None:
        """None if help was asked for. Only the first letter after the dashes counts, and the last repeat wins."""
        declared, rest = self._declared, list(argv)
        line = CommandLine({name: option.default for name, option in declared.items()}, set(), [], [])
        while rest and rest[0].startswith("-") and rest[0] != "-":
            word = rest.pop(0)
            name = word[:3] if word.startswith("--") else word[:2]
            if word in ("-?", "--help") or (word == "-h" and (name not in declared or not rest)):
                return None
            if name not in declared and not (self.takes_others and word.startswith("--")):
                raise UsageError(f"{self.name}: unknown flag {word} (see -?)")
            if not rest:
                raise UsageError(f"{self.name}: {word} needs a value")
            if name in declared:
                line.values[name] = declared[name].convert(rest.pop(0))
                line.given.add(name)
            else:
                line.others.append((word, rest.pop(0)))
        files = [*rest, *list(self.files.values())[len(rest) :]]
        if None in files or len(files) > len(self.files) or any(name.startswith("-") and name != "-" for name in rest):
            raise UsageError(f"{self.help().splitlines()[0]} (flags come first; see -?)")
        if "-c" in declared and line.values["-c"] is None:
            raise UsageError(f"{self.name}: -c is required")
        return line._replace(files=list(map(str, files)))


LEARN_FILES = {"TRAIN": None, "MODEL": "svm_struct_model"}
CLASSIFY_FILES = {"TEST": None, "MODEL": None, "OUTPUT": "svm_predictions"}
