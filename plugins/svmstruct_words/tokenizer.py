"""Cutting plain text into sentences and tokens."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any

from svmstruct import InputError, UsageError
from svmstruct.blocks import path_or_value, user_function
from svmstruct_words.sentences import Sentence

Tokenizer = Callable[[str], Any]
# Python's \w leaves out combining marks, without which Indic, Thai and vowelled Arabic words fall apart.
_MARKS = "".join(char for char in map(chr, range(0x300, 0x1E00)) if unicodedata.category(char).startswith("M"))
_LETTERS = rf"[\w{_MARKS}\u200c\u200d]+"
_TOKEN = re.compile(
    r"https?://\S*[\w/]"  # a URL
    r"|[\w.+-]{1,64}@\w[\w.-]*\w"  # an e-mail address
    r"|(?:[^\W\d_]\.){2,}|[A-ZÄÖÜ]\.(?= [^\W\d_])|(?:Mrs?|Ms|Dr|Prof|St|Sra?|Nr|bzw|ca|vs)\."  # an abbreviation
    r"|\d+(?:[.,:/]\d+)+"  # a number, date or time
    rf"|{_LETTERS}(?:[-'’&]{_LETTERS})*"  # a word
    r"|\.{2,}|[!?]+|\S"  # punctuation
)
_SENTENCE_END = re.compile(r"[.!?。！？।]+")
_CLOSERS = frozenset("\"')]”“’»«")


def default_tokenizer(line: str) -> list[list[str]]:
    """A sentence ends at . ! or ? and any closing quotes, where a space and no lower-case letter follows."""
    sentences: list[list[str]] = [[]]
    ended, previous_end = False, 0
    for match in _TOKEN.finditer(line):
        token, spaced = match[0], match.start() > previous_end
        if ended and not token[0].islower():
            # Chinese and Japanese put no space after their full stops.
            needs_space = sentences[-1][-1].isascii() or token in _CLOSERS
            if spaced or not needs_space:
                sentences.append([])
        sentences[-1].append(token)
        closes_the_sentence = ended and not spaced and token in _CLOSERS
        ended = closes_the_sentence or bool(_SENTENCE_END.fullmatch(token))
        previous_end = match.end()
    return sentences


def find_tokenizer(choice: Any) -> Tokenizer:
    named: dict[Any, Tokenizer] = {None: default_tokenizer, "default": default_tokenizer, "whitespace": str.split}
    return named.get(choice) or user_function(path_or_value(choice), "tokenizer")


def tokenize(text: str, tokenizer: Any = None) -> list[Sentence]:
    """The sentences of a text, none of which spans lines. `tokenizer` is as for the option of that name."""
    function = find_tokenizer(tokenizer)
    lines = unicodedata.normalize("NFC", text).split("\n")
    return [sentence for line in lines for sentence in split_line(line, function)]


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
        if text is line:  # the words were found in it, so the next sentence comes after them
            line = line[end:]


def as_sentence(x: Any, tokenizer: Tokenizer) -> Sentence:
    """From a Sentence, a string, a list of words, or a list of (word, further columns…)."""
    if isinstance(x, Sentence):
        return x
    if isinstance(x, str):
        text = unicodedata.normalize("NFC", x)
        return Sentence([word for sentence in split_line(text, tokenizer) for word in sentence.words], text=text)
    try:
        rows = []
        for token in x:
            cells = [token] if isinstance(token, str) else token
            rows.append([unicodedata.normalize("NFC", cell) for cell in cells])
        if not rows:
            return Sentence((), [])
        words, *columns = zip(*rows, strict=True)
    except (TypeError, ValueError):
        raise InputError(f"expected a list of words, or of equally long tuples of strings, not {x!r:.60}") from None
    return Sentence(words, columns)
