"""Cutting plain text into sentences and tokens."""

from __future__ import annotations

import itertools
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from svmstruct import InputError, UsageError
from svmstruct.blocks import path_or_value, user_function
from svmstruct_words.offsets import aligned_offsets, before_normalising, exact_offsets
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
_CJK = "\u3005-\u3007\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003134f"
_CJK_CHARACTER = re.compile(f"([{_CJK}])")
_CHARACTER = re.compile(rf"\S[{_MARKS}]*")
_SENTENCE_END = re.compile(r"[.!?。！？।]+")
# Lines end as in files, and a byte-order mark is no part of one.
_LINE = re.compile(r"\ufeff?(?P<text>[^\r\n]*)(\r{0,2}\n|\r|\Z)")
_NEARLY_ALL = 0.995
_STOPS = frozenset(",;:.!?")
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


def character_tokenizer(line: str) -> list[list[str]]:
    """Every character but a space is a token."""
    return [_CHARACTER.findall(" ".join(words)) for words in default_tokenizer(line)]


def cjk_tokenizer(line: str) -> list[list[str]]:
    """Each Chinese or Japanese character is a token, and all else is cut as usual."""
    sentences = default_tokenizer(line)
    if line.isascii():
        return sentences
    return [[piece for word in words for piece in _CJK_CHARACTER.split(word) if piece] for words in sentences]


def _absent_tokenizer(line: str) -> list[str]:
    remedy = "give it again with --tokenizer if the command has that option, or else to svmstruct.load"
    raise InputError(f"the model was trained with a tokenizer of your own; {remedy}")


TOKENIZERS: dict[str, Tokenizer] = {
    "default": default_tokenizer,
    "whitespace": str.split,
    "characters": character_tokenizer,
    "cjk": cjk_tokenizer,
    "own": _absent_tokenizer,
}


def find_tokenizer(choice: Any) -> Tokenizer:
    return TOKENIZERS.get(str(choice or "default")) or user_function(path_or_value(choice), "tokenizer")


def _name_of(tokenizer: Tokenizer) -> str | None:
    return next((name for name, known in TOKENIZERS.items() if known is tokenizer), None)


def tokenizer_like(counts: Mapping[str, int]) -> str:
    """The name of the tokeniser whose tokens are most like the training words with these counts."""
    total = single = cjk = single_cjk = loose_stops = attached_stops = 0
    for word, count in counts.items():
        total += count
        if word in _STOPS:
            loose_stops += count
        elif word[-1:] in _STOPS and any(map(str.isalnum, word)) and default_tokenizer(word)[-1][-1] in _STOPS:
            attached_stops += count
        is_cjk, is_single = bool(_CJK_CHARACTER.search(word)), len(_CHARACTER.findall(word)) <= 1
        if is_single:
            single += count
        if is_cjk:
            cjk += count
        if is_cjk and is_single:
            single_cjk += count
    if single >= _NEARLY_ALL * total:
        return "characters"
    if cjk and single_cjk >= _NEARLY_ALL * cjk:
        return "cjk"
    return "whitespace" if attached_stops > loose_stops else "default"


def tokenize(text: str, tokenizer: Any = None) -> list[Sentence]:
    """The sentences of a text, none of which spans lines. `tokenizer` is as for the option of that name."""
    return list(_split_text(text, find_tokenizer(tokenizer)))


def as_one_sequence(text: str, tokenizer: Tokenizer) -> Sentence:
    """All the words of a text, with their offsets in it and the `breaks` between its sentences."""
    sentences = list(_split_text(text, tokenizer))
    return Sentence(
        [word for sentence in sentences for word in sentence.words],
        text=unicodedata.normalize("NFC", text),
        offsets=[offsets for sentence in sentences for offsets in sentence.offsets or ()],
        breaks=list(itertools.accumulate(map(len, sentences[:-1]))),
        cut_by=_name_of(tokenizer),
    )


def _split_text(text: str, tokenizer: Tokenizer) -> Iterator[Sentence]:
    for number, line in enumerate(_LINE.finditer(text), 1):
        if line["text"]:
            yield from split_line(line["text"], tokenizer, number, shift=line.start("text"))


def split_line(typed: str, tokenizer: Tokenizer, number: int, shift: int = 0) -> Iterator[Sentence]:
    """The sentences of the line with this `number`, in NFC. Their offsets are those in `typed`, plus `shift`."""
    line = unicodedata.normalize("NFC", typed)
    sentences = _cut(line, tokenizer)
    all_words = [word for words in sentences for word in words]
    in_line = exact_offsets(all_words, line) or aligned_offsets(all_words, line)
    in_typed = [(start + shift, end + shift) for start, end in before_normalising(in_line, typed)]
    first = 0
    for words in sentences:
        stop = first + len(words)
        own_part = line[in_line[first][0] : in_line[stop - 1][1]]
        text, _ = Sentence(words, text=own_part).located()
        yield Sentence(words, text=text, line=number, offsets=in_typed[first:stop])
        first = stop


def _cut(line: str, tokenizer: Tokenizer) -> list[list[str]]:
    """A tokeniser returns the line's tokens, or a list of them for each sentence."""
    found = list(tokenizer(line))
    sentences = [found] if all(isinstance(token, str) for token in found) else [list(tokens) for tokens in found]
    if not all(isinstance(word, str) and word for words in sentences for word in words):
        raise UsageError("a tokenizer must return a list of strings, or a list of such lists")
    return [words for words in sentences if words]


def as_sentence(x: Any, tokenizer: Tokenizer) -> Sentence:
    """From a Sentence, a string, a list of words, or a list of (word, further columns…)."""
    if isinstance(x, Sentence):
        return x
    if isinstance(x, str):
        words = [word for sentence in _split_text(x, tokenizer) for word in sentence.words]
        return Sentence(words, text=unicodedata.normalize("NFC", x), cut_by=_name_of(tokenizer))
    try:
        rows = []
        for token in x:
            cells = [token] if isinstance(token, str) else token
            rows.append([unicodedata.normalize("NFC", cell) for cell in cells])
        if not rows:
            return Sentence((), [])
        first_column, *columns = zip(*rows, strict=True)
    except (TypeError, ValueError):
        raise InputError(f"expected a list of words, or of equally long tuples of strings, not {x!r:.60}") from None
    return Sentence(first_column, columns)
