"""Treebanks whose leaves are not `(TAG word)`. A word with spaces gets underscores, so that it can be written again."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

_INNERMOST = re.compile(r"\(([^()]+)\)")
_BRACKETED_WORD = re.compile(r"\(([^\s()]+)\s*\(([^()]+)\)\s*\)")
_WORD_WITH_LEMMA = re.compile(r"\(([^\s()]+) +([^\s()][^()]*?)(?:\s*\((?:lemma|exp_seg|exp_abbrev) [^()]*\))+\s*\)")
_NOTE = re.compile(r"\((COMMENT|URL|ID-[A-Z]+)\b[^()]*\)")


def usual_leaves(head: Sequence[str]) -> Callable[[str], str] | None:
    """What rewrites each line of the file that begins so, if it needs that."""
    text = "\n".join(head)
    if _WORD_WITH_LEMMA.search(text):
        return _without_lemmas
    # Such a word would be an empty bracket in the usual form.
    words = [match[2] for match in _BRACKETED_WORD.finditer(text) if len(match[2].split()) == 1]
    return _without_brackets if len(words) > len(_INNERMOST.findall(text)) / 2 else None


def _joined(words: str) -> str:
    return "_".join(words.split())


def _without_brackets(line: str) -> str:
    """For `(NN (tukang roti))`, as in the Indonesian treebank."""
    return _INNERMOST.sub(lambda match: f" {_joined(match[1])}", line)


def _without_lemmas(line: str) -> str:
    """For `(TAG word (lemma form))` and a META node of notes, as in GreynirCorpus."""
    line = _NOTE.sub(r"(\1 _)", line.replace(r"\(", "-LRB-").replace(r"\)", "-RRB-"))
    line = re.sub(r"\(META\b", "(METADATA", line)
    return _WORD_WITH_LEMMA.sub(lambda match: f"({match[1]} {_joined(match[2])})", line)
