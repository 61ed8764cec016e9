"""Cutting new text as a model's training texts were cut: into the same tokens, and into sentences or not."""

from __future__ import annotations

import itertools
import logging
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from svmstruct import InputError
from svmstruct.blocks import cached_attribute, check_types, counted
from svmstruct_words.sentences import Sentence
from svmstruct_words.tokenizer import (
    TOKENIZERS,
    Tokenizer,
    as_one_sequence,
    as_sentence,
    default_tokenizer,
    find_tokenizer,
    split_line,
    tokenize,
    tokenizer_like,
)

log = logging.getLogger("svmstruct")
# What a training sequence was: a sentence; a record with `breaks` between its sentences; one without; or not known.
SENTENCE, RECORD, UNBROKEN, UNKNOWN = UNITS = ("sentence", "record", "unbroken", "unknown")
_CLITIC = re.compile(r"n['’]t|['’]\w{1,2}")
_ELISION = re.compile(r"\w{1,6}['’]")
_HYPHENATED = re.compile(r"[^\W\d]-[^\W\d]")
_CHUNK = re.compile(r"\S+")
_FAR_COMMONER = 20


@dataclass
class Cutting:
    """`name` is the tokeniser of training, which the one that the user has `given` overrules.

    Where others cut the training tokens, the default tokeniser follows their habits. `marked` counts the tokens that
    are not just letters and digits, in lower case, which show whether `don't` and `l'eau` are split.
    """

    name: str = "default"
    unit: str = SENTENCE
    marked: dict[str, int] = field(default_factory=dict)
    splits_hyphens: bool = False
    given: Any = None

    @classmethod
    def of_counts(cls, counts: Mapping[str, int], given: Any = None, dash_ratio: int = 1) -> Cutting:
        """The default tokeniser, with the habits of a corpus that has these counts of words.

        It splits at hyphens if the corpus has over `dash_ratio` lone ones for each hyphenated word.
        """
        marked = Counter[str]()
        for word, count in counts.items():
            if not word.isalnum():
                marked[word.lower()] += count
        hyphenated = sum(count for word, count in marked.items() if _HYPHENATED.search(word))
        return cls(marked=dict(marked), splits_hyphens=marked["-"] > dash_ratio * hyphenated, given=given)

    @classmethod
    def fit(
        cls, sentences: Sequence[Sentence], given: Any = None, min_count: int = 1, dash_ratio: int = _FAR_COMMONER
    ) -> Cutting:
        """Prose has lone hyphens as dashes, so by default only a corpus with hardly any others counts as splitting."""
        counts = counted(lambda some: itertools.chain.from_iterable(one.words for one in some), sentences)
        tokenizers = {sentence.cut_by for sentence in sentences}
        cut_by = tokenizers.pop() if len(tokenizers) == 1 else None
        if given is not None:
            cutting = cls(str(given) if str(given) in TOKENIZERS else "own", given=given)
        elif cut_by is not None:
            cutting = cls(cut_by)
        elif (name := tokenizer_like(counts)) != "default":
            log.info(f"plain text will be cut with --tokenizer {name}, whose tokens are like those of training")
            cutting = cls(name)
        else:
            cutting = cls.of_counts(counts, dash_ratio=dash_ratio)
            cutting.marked = {
                word: count
                for word, count in sorted(cutting.marked.items())
                if count >= min_count and not _is_slip(word, count, counts)
            }
        if any(sentence.breaks for sentence in sentences):
            cutting.unit = RECORD
        elif cut_by is None and _go_on_after_full_stops(sentences, counts):
            cutting.unit = UNBROKEN
        if cutting.keeps_whole:
            log.info("some training texts hold several sentences, so a new text, or a line of one, will be taken whole")
        return cutting

    def save(self) -> dict[str, Any]:
        return {"name": self.name, "unit": self.unit, "marked": self.marked, "splits_hyphens": self.splits_hyphens}

    @classmethod
    def load(cls, saved: Mapping[str, Any], given: Any = None) -> Cutting:
        check_types(saved, name=str, unit=str, marked=dict[str, int], splits_hyphens=bool)
        if saved["name"] not in TOKENIZERS or saved["unit"] not in UNITS:
            raise InputError("its way of cutting text is unknown")
        return cls(saved["name"], saved["unit"], saved["marked"], saved["splits_hyphens"], given)

    def __post_init__(self) -> None:
        self._chosen = find_tokenizer(self.given or self.name)

    @property
    def keeps_whole(self) -> bool:
        return self.unit in (RECORD, UNBROKEN)

    def keep_unbroken(self) -> None:
        """For records, such as addresses."""
        self.unit = UNBROKEN

    @property
    def follows_habits(self) -> bool:
        return self.given is None and (bool(self.marked) or self.splits_hyphens)

    @property
    def tokenizer(self) -> Tokenizer:
        return self._by_habit if self.follows_habits else self._chosen

    def as_one(self, text: str) -> Sentence:
        """A record's text, which gets one answer."""
        sentence = as_one_sequence(text, self.tokenizer)
        if self.unit == UNBROKEN:
            sentence.breaks = ()
        return sentence

    def sentence(self, x: Any) -> Sentence:
        """From any x. A string is as a record's text, but one sentence to a model that does not know its unit."""
        return self.as_one(x) if isinstance(x, str) and self.unit != UNKNOWN else as_sentence(x, self.tokenizer)

    def sequences(self, text: str) -> list[Sentence]:
        """The sentences of a text, or the whole of it if the training texts were whole. None is empty."""
        if not self.keeps_whole:
            return tokenize(text, self.tokenizer)
        whole = self.as_one(text)
        return [whole] if whole.words else []

    def of_line(self, line: str, number: int) -> list[Sentence]:
        """The `sequences` of one line of a file."""
        found = self.sequences(line) if self.keeps_whole else list(split_line(line, self.tokenizer, number))
        for sentence in found:
            sentence.line = number
        return found

    def _by_habit(self, line: str) -> list[list[str]]:
        # What stands between spaces and is a token of training is not cut at its marks, such as `'s` or `Inc.`.
        whole = {chunk.start(): chunk for chunk in _CHUNK.finditer(line) if chunk[0].lower() in self.marked}
        found: list[list[str]] = []
        done = 0
        for sentence in split_line(line, default_tokenizer, 1):
            found.append([])
            for word, (start, end) in zip(sentence.words, sentence.offsets or (), strict=True):
                if start in whole:
                    word, end = whole[start][0], whole[start].end()
                if end > done:
                    found[-1] += self._pieces(word)
                    done = end
        return found

    @cached_attribute
    def _affixes(self) -> tuple[list[str], list[str]]:
        """The clitics and the elisions, the commonest first."""
        commonest = [word for word, _ in Counter(self.marked).most_common()]
        return list(filter(_CLITIC.fullmatch, commonest)), list(filter(_ELISION.fullmatch, commonest))

    def _affix(self, word: str, affixes: list[str], fits: Callable[[str, str], bool]) -> int:
        """The length of the commonest affix that the word has, or 0. A word that is about as common stays whole."""
        plain = word.lower().replace("’", "'")
        for affix in affixes:
            if len(affix) < len(word) and fits(plain, affix.replace("’", "'")):
                return len(affix) if self.marked[affix] > _FAR_COMMONER * self.marked.get(word.lower(), 0) else 0
        return 0

    def _pieces(self, word: str) -> list[str]:
        if word.isalnum():
            return [word]
        clitics, elisions = self._affixes
        if length := self._affix(word, clitics, str.endswith):
            return [*self._pieces(word[:-length]), word[-length:]]
        if length := self._affix(word, elisions, str.startswith):
            return [word[:length], word[length:]]
        if self.splits_hyphens and word.lower() not in self.marked and re.fullmatch(r"\w+(-\w+)+", word):
            return re.split("(-)", word)
        return [word]


def _is_slip(word: str, count: int, counts: Counter[str]) -> bool:
    """Whether a token such as `today.` has kept a mark that the corpus nearly always splits off."""
    bare = word[:-1]
    return word[-1:] in ".,;:" and bare.isalnum() and counts[bare] + counts[bare.title()] > _FAR_COMMONER * count


def _go_on_after_full_stops(sentences: Sequence[Sentence], counts: Mapping[str, int]) -> bool:
    """Whether, of the places where the default tokeniser ends a sentence, most lie inside a training sequence."""
    marked = [word for word in counts if not word[-1:].isalnum()]
    stops = {word for word in marked if word.strip() and default_tokenizer(f"{word} X")[-1] == ["X"]}
    punctuation = {word for word in marked if not any(map(str.isalnum, word))}
    inside = at_end = 0
    for words in (sentence.words for sentence in sentences):
        last = len(words) - 1
        while last > 0 and words[last] in punctuation:
            last -= 1
        at_end += not stops.isdisjoint(words[last:])
        inside += sum(not words[place + 1][:1].islower() for place in range(last) if words[place] in stops)
    return inside > at_end
