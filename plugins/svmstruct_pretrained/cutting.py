"""Cutting a text into tokens, for its word vectors and for its other features."""

from __future__ import annotations

import functools
import itertools
import re
import unicodedata
from collections.abc import Callable, Iterator

# A model records the cutting that it was trained with. New models get the last.
CUTTINGS = ("letters", "common-scripts", "all-scripts")
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese and Khmer
    "\u1950-\u19df\u1a20-\u1aaf\u1b00-\u1b7f\ua000-\ua4cf\ua980-\ua9df"  # Tai, Balinese, Yi and Javanese
    "\u3040-\u30ff\u31f0-\u31ff\uff66-\uff9f"  # kana
    "\u3005-\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"  # Chinese characters
)
_HAS_UNSPACED = re.compile(f"[{_UNSPACED}]").search
_LONGEST_UNSPACED_WORD = 12
_LETTERS = re.compile(r"\w+")
_COMMON_WORD = r"(?:[^\W\u3040-\u30ff\u3400-\u9fff]+|[\u0300-\u036f\u064b-\u065f\u0900-\u0963\u0966-\u0dff]+)+"
_COMMON_SCRIPTS = re.compile(rf"{_COMMON_WORD}(?:'{_COMMON_WORD})*|\S")


@functools.cache
def _all_scripts() -> re.Pattern[str]:
    r"""`\w` lacks the combining marks, such as the vowels of Indic scripts, and the joiners within Persian words."""
    characters = map(chr, itertools.chain(range(0x300, 0x20000), range(0xE0100, 0xE01F0)))
    marks = "".join(one for one in characters if unicodedata.category(one).startswith("M")) + "\u200c\u200d"
    word = rf"(?:[^\W{_UNSPACED}]+[{marks}]*)+"
    return re.compile(rf"{word}(?:'{word})*|\S[{marks}]*")


def tokens(text: str, cutting: str = "all-scripts") -> list[str]:
    """Words, with the apostrophes inside them, and single signs. Scripts without spaces give a token per character."""
    if cutting == "letters":
        return _LETTERS.findall(text)
    text = unicodedata.normalize("NFC", text).replace("’", "'")
    is_common = cutting == "common-scripts" or text.isascii()  # on which both agree, and this one is quicker
    return (_COMMON_SCRIPTS if is_common else _all_scripts()).findall(text)


def listed_words(text: str, cutting: str, is_listed: Callable[[str], bool]) -> Iterator[str]:
    """The text's tokens as a list of words has them, which may be 北京 for two tokens, or l and eau for one."""
    if cutting == "letters" or not _HAS_UNSPACED(text):
        words = tokens(text, cutting)
    else:
        words = [word for stretch in text.split() for word in _joined(tokens(stretch, cutting), is_listed)]
    for word in words:
        if "'" in word[1:] and not is_listed(word):
            yield from word.split("'")
        else:
            yield word


def _joined(cut: list[str], is_listed: Callable[[str], bool]) -> Iterator[str]:
    """From left to right, the characters of a script without spaces form the longest words that are listed."""
    first = 0
    while first < len(cut):
        stop = min(first + _LONGEST_UNSPACED_WORD, len(cut)) if _HAS_UNSPACED(cut[first]) else first + 1
        while stop > first + 1 and not is_listed("".join(cut[first:stop])):
            stop -= 1
        yield "".join(cut[first:stop])
        first = stop
