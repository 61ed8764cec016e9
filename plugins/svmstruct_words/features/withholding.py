"""Withholding from training the entries of word lists that new text would not find there.

A list that was drawn from the training data covers every training name but few new ones, and a model that saw all of
it would trust it blindly. So the sentences are parted into blocks, and an entry that occurs in only one block is
withheld, as it would be missing had the list been drawn from the others. Prediction uses the whole list.
"""

from __future__ import annotations

import dataclasses
import logging
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from svmstruct_words.features.word_lists import Gazetteer, Lexicon, WordLists, entry_of
from svmstruct_words.sentences import Sentence

log = logging.getLogger("svmstruct")
_BLOCKS = 5
# So many lone entries always stay, so that a short list is still learnt from.
_FEWEST_SHOWN = 10
# With more, a list with the training names added does harm. With fewer, a whole catalogue helps less.
_LARGEST_SHARE_SHOWN = 0.1


class Withheld(NamedTuple):
    """The `lists` of a training sentence: those that prediction gets, and those that its features come from.

    `lone_words` occur in only one block, for a list that a plugin itself draws from the training data.
    """

    whole: WordLists
    shown: WordLists
    lone_words: frozenset[str]


def withhold_rare_entries(
    sentences: Sequence[Sentence], *, lexicon: Any = None, gazetteer: Any = None
) -> list[Sentence]:
    """Copies of the sentences that carry the lists, so that any process finds the same features for them."""
    whole = WordLists.load(lexicon, gazetteer)
    shown = WordLists(_lexicon(whole.lexicon, sentences), _gazetteer(whole.gazetteer, sentences))
    lone_words = frozenset(word for word, blocks in _blocks_of(sentences, iter).items() if len(blocks) == 1)
    withheld = Withheld(whole, shown, lone_words)
    return [dataclasses.replace(sentence, lists=withheld) for sentence in sentences]


def _blocks_of(sentences: Sequence[Sentence], entries: Callable[[Sequence[str]], Iterable[str]]) -> dict[str, set[int]]:
    """The blocks in which each entry occurs. They are unbroken, since neighbours share their document's names."""
    blocks = defaultdict(set)
    for number, sentence in enumerate(sentences):
        for entry in entries(sentence.words):
            blocks[entry].add(number * _BLOCKS // len(sentences))
    return dict(blocks)


def _to_withhold(entries: Sequence[str], blocks: dict[str, set[int]], what: str) -> set[str]:
    """Of the lone entries, as many stay as the list has entries beyond the training data, since those may serve new
    text. But a whole catalogue cannot be told from another list with the training names added, so only some do."""
    lone = sorted((entry for entry in entries if len(blocks.get(entry, ())) == 1), key=_lot)
    # A name is listed once for each way to cut it.
    used = {entry.replace(" ", "") for entry in entries if entry in blocks}
    unused = {entry.replace(" ", "") for entry in entries} - used
    withheld = lone[max(min(len(unused), int(_LARGEST_SHARE_SHOWN * len(lone))), _FEWEST_SHOWN) :]
    if withheld:
        log.info(
            f"training goes without {len(withheld):,} rare entries of {what}, since new text has unlisted ones too"
        )
    return set(withheld)


def _lot(entry: str) -> tuple[int, str]:
    return zlib.crc32(entry.encode(errors="backslashreplace")), entry


def _lexicon(lexicon: Lexicon, sentences: Sequence[Sentence]) -> Lexicon:
    if not lexicon:
        return lexicon
    blocks = _blocks_of(sentences, lambda words: (entry_of(lexicon, word) for word in words))
    withheld = _to_withhold(list(lexicon), blocks, "the lexicon")
    return {word: tags for word, tags in lexicon.items() if word not in withheld}


def _gazetteer(gazetteer: Gazetteer, sentences: Sequence[Sentence]) -> Gazetteer:
    """Each kind is a list of its own."""
    if not gazetteer.names:
        return gazetteer
    blocks = _blocks_of(sentences, lambda words: (name for name, _, _ in gazetteer.matches(words)))
    of_kind = defaultdict(list)
    for name, kinds in gazetteer.names.items():
        for kind in kinds:
            of_kind[kind].append(name)
    withheld = {kind: _to_withhold(names, blocks, f"the gazetteer's {kind}") for kind, names in of_kind.items()}
    shown = {name: [kind for kind in kinds if name not in withheld[kind]] for name, kinds in gazetteer.names.items()}
    return Gazetteer({name: kinds for name, kinds in shown.items() if kinds})
