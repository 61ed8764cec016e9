"""Sentences and trees. A tree is flat, a list of brackets, so that no depth can overflow the stack."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

ROOT = "ROOT"
ROOT_SPELLINGS = (ROOT, "TOP", "")


class Bracket(NamedTuple):
    """A phrase over the tokens start:end."""

    label: str
    start: int
    end: int


class Sentence(NamedTuple):
    """The parser's input. `tags` is None for plain words."""

    words: tuple[str, ...]
    tags: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Tree:
    """`brackets` are in the order in which they open, so the first is the root; tags are not among them.

    A root called ROOT, TOP or nothing has the label ROOT, and is written as `root_spelling`.
    A tree that is not `parsed` is the flat stand-in for a sentence that has no parse.
    """

    words: tuple[str, ...]
    tags: tuple[str, ...]
    brackets: tuple[Bracket, ...]
    root_spelling: str = field(default=ROOT, compare=False)
    parsed: bool = field(default=True, compare=False)

    @property
    def sentence(self) -> Sentence:
        return Sentence(self.words, self.tags)

    def walk(self) -> Iterator[tuple[int, int]]:
        """Every node in preorder, as (node, parent). Bracket b is node b, and token t is node len(brackets) + t."""
        count, following, open_brackets = len(self.brackets), 0, [-1]
        for token in range(len(self.words)):
            while following < count and self.brackets[following].start == token:
                yield following, open_brackets[-1]
                open_brackets.append(following)
                following += 1
            yield count + token, open_brackets[-1]
            while len(open_brackets) > 1 and self.brackets[open_brackets[-1]].end == token + 1:
                open_brackets.pop()

    def children(self) -> list[list[int]]:
        """The child nodes of each bracket."""
        children: list[list[int]] = [[] for _ in self.brackets]
        for node, parent in self.walk():
            if parent >= 0:
                children[parent].append(node)
        return children

    def __str__(self) -> str:
        opening, closing = [""] * len(self.words), [0] * len(self.words)
        for number, (label, start, end) in enumerate(self.brackets):
            is_plain_root = number == 0 and label == ROOT
            opening[start] += f"({self.root_spelling if is_plain_root else escape(label)} "
            closing[end - 1] += 1
        leaves = zip(opening, self.tags, self.words, closing, strict=True)
        return " ".join(f"{before}({escape(tag)} {escape(word)}){')' * after}" for before, tag, word, after in leaves)


def is_well_formed(tree: Tree) -> bool:
    """Whether each word has a tag, and the brackets nest in the order in which they open, under a root over all."""
    length = len(tree.words)
    if len(tree.tags) != length or not tree.brackets or tuple(tree.brackets[0][1:]) != (0, length):
        return False
    last_start, open_ends = 0, [length]
    for _, start, end in tree.brackets:
        while len(open_ends) > 1 and open_ends[-1] <= start:
            open_ends.pop()
        if not last_start <= start < end <= open_ends[-1]:
            return False
        last_start = start
        open_ends.append(end)
    return True


def escape(text: str) -> str:
    """Text as one item of a bracketed tree."""
    return re.sub(r"[ \t\n\r\f\v]", "_", text.replace("(", "-LRB-").replace(")", "-RRB-")) or "_"


def unescape(word: str) -> str:
    return word.replace("-LRB-", "(").replace("-RRB-", ")")
