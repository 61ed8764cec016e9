"""Features from lists: a lexicon of words with their tags, and gazetteers of names."""

from __future__ import annotations

import logging
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from svmstruct import InputError, UsageError
from svmstruct.blocks import path_or_value, read_lines, warn_of_lookalikes
from svmstruct_words.readers.cells import fields_of
from svmstruct_words.tokenizer import cjk_tokenizer, default_tokenizer

log = logging.getLogger("svmstruct")
Lexicon = dict[str, list[str]]
_NO_CONTENT = re.compile(r"\s*|,+|;+|# .*")
_QUOTED = re.compile(r'"[^\t]*\w[^\t]*"(\t".*")?')


def _entries(path: str, first_field: str) -> Iterator[tuple[int, str]]:
    """The lines with content. If a spreadsheet wrote them, they are unquoted and get tabs between their fields.

    `first_field` is a regular expression for what a line begins with.
    """
    entries = [(number, line) for number, line in read_lines(path) if not _NO_CONTENT.fullmatch(line)]
    separator = _separator([line.strip() for _, line in entries], path.lower().endswith(".csv"), first_field)
    for number, line in entries:
        if separator == "\t" and not _QUOTED.fullmatch(line.strip()):
            yield number, line
        else:
            yield number, "\t".join(fields_of(line.strip(), separator))


def _separator(lines: Sequence[str], is_csv: bool, first_field: str) -> str:
    """Outside a .csv file it must be plain to see: "Washington, D.C." has a space after its comma, unlike a row."""
    if any("\t" in line for line in lines):
        return "\t"
    for mark in ";,":
        marked = [line for line in lines if mark in line]
        if is_csv and len(marked) >= len(lines) / 2:
            return mark
        if all(re.match(rf'({first_field}|".+"){mark}\S', line) for line in lines):
            return mark
    return "\t"


def load_lexicon(source: Any) -> Lexicon:
    """From a file with a word and its tags on each line, or from a mapping of words to tags."""
    found: dict[str, set[str]] = {}
    if isinstance(source, Mapping):
        for word, tags in source.items():
            found[str(word)] = {tags} if isinstance(tags, str) else set(map(str, tags))
    elif isinstance(source, str):
        for number, line in _entries(source, r"\S+"):
            word, *tags = fields_of(line)
            if not tags:
                raise InputError(f"the word {word!r} has no tag", source, number)
            found.setdefault(word, set()).update(" ".join(tags).split())
    elif source:
        raise UsageError(f"the lexicon must be a file, or a mapping from words to tags, not {source!r:.40}")
    warn_of_lookalikes(sorted(set().union(*found.values())), "tags in the lexicon")
    return {word: sorted(tags) for word, tags in sorted(found.items())}


class WordLists(NamedTuple):
    lexicon: Lexicon
    gazetteer: Gazetteer

    @classmethod
    def load(cls, lexicon: Any, gazetteer: Any, cuts_finely: bool = True) -> WordLists:
        return cls(load_lexicon(path_or_value(lexicon)), Gazetteer.load(path_or_value(gazetteer), cuts_finely))

    def warn_if_unused(self, sentences: Sequence[Sequence[str]]) -> None:
        """A list that never matches has no effect, which mostly means that its columns are the wrong way round."""
        lexicon, gazetteer = self
        if lexicon and not any(listed_tags(lexicon, word) for words in sentences for word in words):
            example = next(iter(lexicon))
            log.warning("the training data has no word of the lexicon, such as %.40r; words come first", example)
        if gazetteer.names and not any(any(gazetteer.matches(words)) for words in sentences):
            example = next(iter(gazetteer.names))
            log.warning("the training data has no name of the gazetteer, such as %.40r; names come first", example)


def entry_of(lexicon: Lexicon, word: str) -> str:
    """The form under which the word is looked up."""
    return word if lexicon.get(word) else word.lower()


def listed_tags(lexicon: Lexicon, word: str) -> list[str]:
    return lexicon.get(entry_of(lexicon, word), [])


class Gazetteer:
    """Names by kind, matched without regard to case. `names` maps a name, in lower case, to its kinds."""

    def __init__(self, names: dict[str, list[str]]) -> None:
        self.names = names
        self._prefixes = {" ".join(words[:end]) for words in map(str.split, names) for end in range(1, len(words))}

    @classmethod
    def load(cls, source: Any, cuts_finely: bool) -> Gazetteer:
        """From files, separated by commas, of `name` or `name<TAB>kind` lines; or from a mapping of kinds to names.

        A name is listed as each tokeniser might cut it: if it `cuts_finely`, also at hyphens and Chinese characters.
        """
        names: dict[str, set[str]] = {}
        for name, kind in _names_and_kinds(source):
            forms = [name.split(), [token for sentence in default_tokenizer(name) for token in sentence]]
            if cuts_finely and ("-" in name or not name.isascii()):
                for cut in (name, name.replace("-", " - ")):
                    forms.append([token for sentence in cjk_tokenizer(cut) for token in sentence])
            for words in forms:
                names.setdefault(" ".join(words).lower(), set()).add(kind)
        return cls({name: sorted(kinds) for name, kinds in sorted(names.items())})

    def matches(self, words: Sequence[str]) -> Iterator[tuple[str, int, int]]:
        """Each name among the words, with its start and end."""
        lower = [word.lower() for word in words]
        for start in range(len(words)):
            for end in range(start + 1, len(words) + 1):
                phrase = " ".join(lower[start:end])
                if phrase in self.names:
                    yield phrase, start, end
                if phrase not in self._prefixes:
                    break

    def features(self, words: Sequence[str]) -> list[list[str]]:
        """For each token, its place in every name that covers it."""
        found: list[set[str]] = [set() for _ in words]
        for name, start, end in self.matches(words):
            for kind in self.names[name]:
                for token in range(start, end):
                    place = _place_in_name(token, start, end)
                    found[token].update((f"gazetteer={kind}", f"gazetteer={kind}:{place}"))
        return [sorted(names) for names in found]


def _place_in_name(token: int, start: int, end: int) -> str:
    if end - start == 1:
        return "alone"
    if token == start:
        return "first"
    return "last" if token == end - 1 else "inside"


def _names_and_kinds(source: Any) -> Iterator[tuple[str, str]]:
    if isinstance(source, Mapping):
        for kind, names in source.items():
            for name in [names] if isinstance(names, str) else names:
                yield unicodedata.normalize("NFC", name), str(kind)
    elif source is not None:
        for path in _paths(source):
            default_kind = Path(path).name.partition(".")[0]
            for _number, line in _entries(path, ".+"):
                name, _, kind = line.strip().partition("\t")
                yield name, kind.strip() or default_kind


def _paths(source: Any) -> list[str]:
    if os.path.exists(str(source)):  # one file, even if its name has a comma
        return [os.fspath(source)]
    if isinstance(source, str):
        return source.split(",")
    return [os.fspath(path) for path in source]
