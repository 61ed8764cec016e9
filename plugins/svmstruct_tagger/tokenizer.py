"""Cutting plain text into sentences and tokens."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any

from svmstruct import UsageError
from svmstruct.blocks import user_function
from svmstruct_tagger.sentences import Sentence

Tokenizer = Callable[[str], Any]
# Python's \w leaves out combining marks, without which Indic, Thai and vowelled Arabic words fall apart.
_MARKS = "".join(char for char in map(chr, range(0x300, 0x1E00)) if unicodedata.category(char).startswith("M"))
_LETTERS = rf"[\w{_MARKS}\u200c\u200d]+"
_TOKEN = re.compile(
    r"https?://\S*[\w/]"
    r"|[\w.+-]{1,64}@\w[\w.-]*\w"
    r"|(?:[^\W\d_]\.){2,}|[A-ZÄÖÜ]\.(?= [^\W\d_])|(?:Mrs?|Ms|Dr|Prof|St|Sra?|Nr|bzw|ca|vs)\."
    r"|\d+(?:[.,:/]\d+)+"
    rf"|{_LETTERS}(?:[-'’&]{_LETTERS})*"
    r"|\.{2,}|[!?]+|\S"
)
_SENTENCE_END = re.compile(r"[.!?。！？।]+")
_CLOSERS = frozenset("\"')]”“’»«")


def default_tokenizer(line: str) -> list[list[str]]:
    """A sentence ends at . ! or ? and any closing quotes, where a space and no lower-case letter follows."""
    sentences: list[list[str]] = [[]]
    ended, previous_end = False, 0
    for match in _TOKEN.finditer(line):
        token, spaced = match[0], match.start() > previous_end
        # Chinese and Japanese put no space after their full stops.
        if ended and not token[0].islower() and (spaced or not (sentences[-1][-1].isascii() or token in _CLOSERS)):
            sentences.append([])
        sentences[-1].append(token)
        ended = bool(_SENTENCE_END.fullmatch(token)) or (ended and not spaced and token in _CLOSERS)
        previous_end = match.end()
    return sentences


def find_tokenizer(choice: Any) -> Tokenizer:
    named: dict[Any, Tokenizer] = {None: default_tokenizer, "default": default_tokenizer, "whitespace": str.split}
    return named.get(choice) or user_function(choice, "tokenizer")


def split_line(line: str, tokenizer: Tokenizer) -> Iterator[Sentence]:
    """A tokeniser returns the line's tokens, or a list of them for each sentence."""
    found = list(tokenizer(line))
    sentences = [found] if all(isinstance(token, str) for token in found) else [list(tokens) for tokens in found]
    for words in filter(None, sentences):
        if not all(isinstance(word, str) and word for word in words):
            raise UsageError("a tokenizer must return a list of strings, or a list of such lists")
        text, starts = Sentence(words, text=line).located()
        end = starts[-1] + len(words[-1])
        yield Sentence(words, text=text[starts[0] : end])
        line = line[end:] if text is line else line
