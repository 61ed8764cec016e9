"""The labels of a treebank, and its trees as arrays of nodes.

The labels that one span has, from the top down, are a *chain*, such as (S, VP). A *node* is a span with its chain, or a
bare word. Any sequence of nodes may be the children of any label, so there are no rules to list.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, FeatureIndex, cached_attribute, check_types, offsets
from svmstruct_pcfg import Bracket, Sentence, Tree

NODE = np.dtype([(name, np.int32) for name in ("start", "end", "chain", "parent")])
BARE_WORD = NO_PARENT = -1
# A chain is searched only where training saw it: over one word, over several, or over the whole sentence.
WORD, PHRASE, SENTENCE = range(3)
MAX_LABELS, MAX_CHAINS = 250, 3000
Chain = tuple[str, ...]


class Chains(NamedTuple):
    """Chain c has the labels `members[starts[c]:starts[c + 1]]`. Those of place p are `of_place[p]:of_place[p + 1]`.

    `costs` [1 + the gold chain of a span, or 0 for none; chain] is how the chain changes the number of wrong and
    missed brackets, against leaving the span out.
    """

    labels: int
    starts: Array
    members: Array
    of_place: Array
    costs: Array


def _chains_by_span(tree: Tree) -> dict[tuple[int, int], Chain]:
    chains: dict[tuple[int, int], Chain] = {}
    for label, start, end in tree.brackets:
        chains[start, end] = (*chains.get((start, end), ()), label)
    return chains


def bracket_loss(gold: Tree, found: Tree) -> float:
    """The wrong and the missed brackets. Tags are not the parser's choice, and do not count."""
    shared = (Counter(gold.brackets) & Counter(found.brackets)).total()
    return float(len(gold.brackets) + len(found.brackets) - 2 * shared)


def _place(start: int, end: int, length: int) -> int:
    if end - start == length:
        return SENTENCE
    return WORD if end - start == 1 else PHRASE


class Grammar:
    def __init__(self, chains: Sequence[tuple[int, Chain]], tags: Sequence[str], root_spelling: str) -> None:
        """`chains` are (place, chain), in the order of their places."""
        self.chains, self.tags, self.root_spelling = FeatureIndex(chains), FeatureIndex(tags), root_spelling
        self.labels = FeatureIndex(sorted({label for _, chain in chains for label in chain}))
        if len(self.labels) > MAX_LABELS or len(chains) > MAX_CHAINS:
            raise InputError(
                f"there are {len(self.labels):,} labels and {len(chains):,} chains of them over one span, but the "
                f"limits are {MAX_LABELS} and {MAX_CHAINS:,}"
            )

    @classmethod
    def fit(cls, trees: Sequence[Tree]) -> Grammar:
        chains = {
            (_place(*span, len(tree.words)), chain) for tree in trees for span, chain in _chains_by_span(tree).items()
        }
        ((spelling, _),) = Counter(tree.root_spelling for tree in trees).most_common(1)
        return cls(sorted(chains), sorted({tag for tree in trees for tag in tree.tags}), spelling)

    def save(self) -> dict[str, Any]:
        return {"chains": self.chains.names, "tags": self.tags.names, "root_spelling": self.root_spelling}

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Grammar:
        check_types(saved, chains=list[tuple[int, tuple[str, ...]]], tags=list[str], root_spelling=str)
        chains = saved["chains"]
        is_sound = chains == sorted(set(chains)) and all(place >= WORD and chain for place, chain in chains)
        if not is_sound or not chains or chains[-1][0] != SENTENCE:
            raise InputError("its chains of labels are inconsistent")
        return cls(chains, saved["tags"], saved["root_spelling"])

    @cached_attribute
    def arrays(self) -> Chains:
        places, chains = zip(*self.chains.names, strict=True)
        counts = np.zeros((1 + len(chains), len(self.labels)), np.int16)
        for number, chain in enumerate(chains, 1):
            np.add.at(counts[number], self.labels.numbers(chain), 1)
        costs = np.array([np.abs(counts[1:] - gold).sum(axis=1) - gold.sum() for gold in counts], np.float64)
        members = self.labels.numbers(label for chain in chains for label in chain).astype(np.int64)
        of_place = offsets(np.bincount(places, minlength=SENTENCE + 1))
        return Chains(len(self.labels), offsets(list(map(len, chains))), members, of_place, costs)

    def nodes(self, tree: Tree) -> Iterator[tuple[int, int, int, int]]:
        """Each as a NODE, with parents before their children."""
        chains, count = _chains_by_span(tree), len(tree.brackets)
        number_of: dict[tuple[int, int], int] = {}
        for node, parent in tree.walk():
            span = tree.brackets[node][1:] if node < count else (node - count, node - count + 1)
            if span in number_of:
                continue
            chain = self.chains.get((_place(*span, len(tree.words)), chains[span])) if node < count else BARE_WORD
            if node < count and chain < 0:
                raise InputError(f"training never saw {' over '.join(chains[span])} over such a span")
            number_of[span] = len(number_of)
            yield *span, chain, number_of[tree.brackets[parent][1:]] if parent >= 0 else NO_PARENT

    def tree(self, sentence: Sentence, nodes: Array) -> Tree:
        phrases = sorted((start, -end, chain) for start, end, chain, _ in nodes.tolist() if chain != BARE_WORD)
        brackets = (
            Bracket(label, start, -end) for start, end, chain in phrases for label in self.chains.names[chain][1]
        )
        return Tree(tuple(sentence.words), tuple(sentence.tags or ()), tuple(brackets), self.root_spelling)
