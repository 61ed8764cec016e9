"""Feature templates: ours and CRF++'s."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from svmstruct import InputError, UsageError
from svmstruct.blocks import read_lines

MAX_PARTS = 8
MAX_OFFSET = 100
PREVIOUS_TAG = "tag[-1]"
_WORD_TEMPLATES = """
    bias
    word[0], lower[0], lower[-1], lower[1], lower[-2], lower[2]
    prefix1[0], prefix2[0], prefix3[0], prefix4[0], suffix1[0], suffix2[0], suffix3[0], suffix4[0], suffix5[0]
    suffix3[-1], suffix3[1]
    shape[0], pattern[0], pattern[-1], pattern[1], pattern[-2], pattern[2]
    lower[-1] lower[0], lower[0] lower[1], lower[-2..-1], lower[1..2], lower[-6..6]
    pattern[-1] pattern[0], pattern[0] pattern[1], pattern[-1] pattern[0] pattern[1]
    lower[-1] pattern[0], pattern[0] lower[1]
    tag[-1] lower[0]
"""
_COLUMN_TEMPLATES = "{0}[-1], {0}[0], {0}[1]"
_LEXICON_TEMPLATES = "lexicon[-1], lexicon[0], lexicon[1]"
_MACRO = re.compile(r"%x\[\s*([-+]?\d+)\s*,\s*(\d+)\s*\]")


class PreviousTagError(UsageError):
    """A template looks at the previous tag, but the features are for a model that has none."""


class Template(NamedTuple):
    """A conjunction of (attribute, offset). With `on_edge`, it meets the previous tag as well as this one.

    A `reach` makes a bag: its single part is also taken that many tokens further on, without regard to position.
    `crfpp` is the line of a CRF++ template. A model stores that line, and so keeps to CRF++'s rules for it.
    """

    parts: tuple[tuple[str, int], ...]
    on_edge: bool = False
    reach: int = 0
    crfpp: str = ""

    def __str__(self) -> str:
        if self.crfpp:
            return self.crfpp
        items = [PREVIOUS_TAG, *self.part_names] if self.on_edge else self.part_names
        return " ".join(items) or "bias"

    @property
    def is_transition(self) -> bool:
        """A template of the previous tag alone is the chain's own transition, and makes no features."""
        return self.on_edge and not self.parts

    @property
    def frame(self) -> str:
        """A CRF++ line with `%s` for each macro. Lines with the same frame share their features."""
        return _MACRO.sub("%s", self.crfpp)

    @property
    def part_names(self) -> list[str]:
        if self.reach:
            return [f"{name}[{offset}..{offset + self.reach}]" for name, offset in self.parts]
        return [f"{name}[{offset}]" for name, offset in self.parts]


@functools.lru_cache(maxsize=1)  # a word's pattern is asked for right beside its shape
def _shape(word: str) -> str:
    shape = ""
    for character in word:
        if character.isupper():
            shape += "X"
        elif character.isalpha():
            shape += "x"
        elif character.isdigit():
            shape += "9"
        else:
            shape += character
    return shape


def _pattern(word: str) -> str:
    return "".join([kind for kind, _ in itertools.groupby(_shape(word))])


def word_attribute(name: str) -> Callable[[str], str] | None:
    """The function of the word that an attribute names, if it names one."""
    if affix := re.fullmatch(r"(prefix|suffix)([1-9]\d?)", name):
        kind, length = affix[1], int(affix[2])
        if kind == "prefix":
            return lambda word: word[:length].lower()
        return lambda word: word[-length:].lower()
    functions: dict[str, Callable[[str], str]] = {"word": str, "lower": str.lower, "shape": _shape, "pattern": _pattern}
    return functions.get(name)


def default_templates(inputs: Sequence[int], has_lexicon: bool) -> list[Template]:
    """`inputs` are the columns in use, from 0, the word first."""
    texts = [_WORD_TEMPLATES, *(_COLUMN_TEMPLATES.format(f"column{column + 1}") for column in inputs[1:])]
    if has_lexicon:
        texts.append(_LEXICON_TEMPLATES)
    lines = re.split("[,\n]", "\n".join(texts))
    return parse_templates(enumerate(lines, 1), inputs, has_lexicon)


def choose_templates(source: Any, inputs: Sequence[int], has_lexicon: bool, edges: bool) -> list[Template]:
    """From a file, from a list of lines, or the defaults for None. `edges` allows those with the previous tag."""
    if source is None:
        return [template for template in default_templates(inputs, has_lexicon) if edges or not template.on_edge]
    path = source if isinstance(source, str) else None
    lines = read_lines(path) if path else enumerate(source, 1)
    templates = parse_templates(lines, inputs, has_lexicon, path)
    if not edges and any(template.on_edge and template.parts for template in templates):
        raise PreviousTagError("a template looks at the previous tag, which this model does not have")
    return templates


def parse_templates(
    lines: Iterable[tuple[int, str]], inputs: Sequence[int], has_lexicon: bool, path: str | None = None
) -> list[Template]:
    templates: list[Template] = []
    for number, raw in lines:
        line = re.sub(r"(^|\s)#.*", "", raw).strip()
        try:
            if line == "defaults":
                templates += default_templates(inputs, has_lexicon)
            elif line:
                templates.append(_checked(_parse(line, inputs), inputs, has_lexicon))
        except ValueError as error:
            raise InputError(f"bad template {line!r}: {error}", path, number) from None
    if all(template.is_transition for template in templates):
        raise InputError("there is no template that looks at the input", path)
    # Among CRF++'s lines, a transition stays to show that it was asked for.
    has_crfpp = any(template.crfpp for template in templates)
    return [template for template in dict.fromkeys(templates) if has_crfpp or not template.is_transition]


def _parse(line: str, inputs: Sequence[int]) -> Template:
    if re.match(r"[UB]\w*(:|$)|[UB]\S*%", line):
        return _parse_crfpp(line, inputs)
    on_edge = PREVIOUS_TAG in line.split()
    items = [item for item in line.split() if item not in ("bias", PREVIOUS_TAG)]
    if bag := re.fullmatch(r"(\w+)\[([-+]?\d+)\.\.([-+]?\d+)\]", " ".join(items)):
        attribute, first, last = bag[1], int(bag[2]), int(bag[3])
        if not first < last <= MAX_OFFSET:
            raise ValueError(f"a range runs upwards, to at most {MAX_OFFSET}")
        return Template(((attribute, first),), on_edge, reach=last - first)
    parts = []
    for item in items:
        match = re.fullmatch(r"(?P<attribute>\w+)\[(?P<offset>[-+]?\d+)\]", item)
        if match is None:
            raise ValueError("write attributes with their offsets, such as lower[-1] suffix3[0]")
        parts.append((match["attribute"], int(match["offset"])))
    return Template(tuple(parts), on_edge)


def _parse_crfpp(line: str, inputs: Sequence[int]) -> Template:
    macros = _MACRO.findall(line)
    if len(macros) != line.count("%"):
        raise ValueError("a CRF++ macro is %x[row,column]")
    parts = []
    for row, column in macros:
        attribute = "word" if int(column) == inputs[0] else f"column{int(column) + 1}"
        parts.append((attribute, int(row)))
    return Template(tuple(parts), on_edge=line.startswith("B"), crfpp=line)


def _checked(template: Template, inputs: Sequence[int], has_lexicon: bool) -> Template:
    available = [f"column{column + 1}" for column in inputs]
    if has_lexicon:
        available.append("lexicon")
    for attribute, offset in template.parts:
        if word_attribute(attribute) is None and attribute not in available:
            known = ", ".join(["word", "lower", "shape", "pattern", "prefixN", "suffixN", *available])
            raise ValueError(f"there is no attribute {attribute} (there are: {known}; and {PREVIOUS_TAG})")
        if abs(offset) > MAX_OFFSET or len(template.parts) > MAX_PARTS:
            raise ValueError(f"the limits are {MAX_PARTS} attributes and offsets up to {MAX_OFFSET}")
    return template
