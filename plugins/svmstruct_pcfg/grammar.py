"""The grammar: the rules and unary chains seen in training, and their binarised form for CKY."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from svmstruct import InputError
from svmstruct.blocks import Array, FeatureIndex, cached_attribute, offsets
from svmstruct_pcfg.searches.inputs import COMPLETION, STEP, SUCCESSOR, UNARY_CHAIN, GrammarTables, Grouped
from svmstruct_pcfg.trees import Tree

Rule = tuple[int, ...]  # the parent, then the children
TAG, PHRASE, ROOT_LABEL, START = range(4)
MAX_CHAIN = 20


class Grammar:
    """Symbols are (kind, name). A span's unary chain, listed from the top, must be part of one seen in training."""

    def __init__(self, symbols: Iterable[tuple[int, str]], rules: Iterable[Rule], chains: Iterable[Rule]) -> None:
        self.symbols, self.rules, self.chains = FeatureIndex(symbols), FeatureIndex(rules), list(chains)
        self.names = [name for _, name in self.symbols.names]
        kinds = [kind for kind, _ in self.symbols.names]
        self.tags = FeatureIndex(self.names[: kinds.count(TAG)])
        self.phrases = len(self.tags) + kinds.count(PHRASE)
        self.has_start = kinds[-1] == START
        if not (self._has_sound_symbols(kinds) and self._has_sound_rules() and self._has_sound_chains()):
            raise InputError("its grammar is inconsistent")

    def _has_sound_symbols(self, kinds: list[int]) -> bool:
        if kinds != sorted(kinds) or len(self.tags) == 0 or kinds[-1] < ROOT_LABEL:
            return False
        used = (symbol for sequence in [*self.rules.names, *self.chains] for symbol in sequence)
        all_exist = all(type(symbol) is int and 0 <= symbol < len(kinds) for symbol in used)
        return all_exist and all(isinstance(name, str) for name in self.names)

    def _has_sound_rules(self) -> bool:
        return all(len(rule) > 1 and rule[0] >= len(self.tags) for rule in self.rules.names)

    def _has_sound_chains(self) -> bool:
        if not all(1 <= len(chain) <= MAX_CHAIN + 2 for chain in self.chains):
            return False
        return all(step in self.rules for chain in self.chains for step in itertools.pairwise(chain))

    @classmethod
    def fit(cls, trees: Sequence[Tree]) -> Grammar:
        roots = {(ROOT_LABEL, tree.brackets[0].label) for tree in trees}
        tags = {(TAG, tag) for tree in trees for tag in tree.tags}
        phrases = {(PHRASE, bracket.label) for tree in trees for bracket in tree.brackets[1:]}
        symbols = tags | phrases | roots
        if len(roots) > 1:  # only then is choosing a root a rule of its own
            symbols.add((START, "start"))
        grammar = cls(sorted(symbols), (), ())
        rules: set[Rule] = set()
        chains: set[Rule] = set()
        for tree in trees:
            chain: list[int] = []
            for symbol, _, _, rule in grammar.nodes(tree):
                if rule:
                    rules.add(rule)
                if symbol < grammar.phrases:
                    chain.append(symbol)
                if len(rule) != 2:  # a unary chain ends at a tag or a branching
                    chains.add(tuple(chain))
                    chain = []
        if max(map(len, chains)) > MAX_CHAIN:
            raise InputError(f"a tree has more than {MAX_CHAIN} brackets over the same words, which is the limit")
        return cls(grammar.symbols.names, sorted(rules), grammar._all_chains(chains, rules))

    def _all_chains(self, seen: set[Rule], rules: Iterable[Rule]) -> list[Rule]:
        """Every stretch of a seen chain, and the chains that lead from the start symbol into one or to a branching."""
        chains = {chain[first:stop] for chain in seen for stop in range(len(chain) + 1) for first in range(stop)}
        above_phrases = [rule for rule in rules if rule[0] >= self.phrases]
        rooted: set[Rule] = {rule[:1] for rule in above_phrases if len(rule) > 2}
        for _ in range(2):  # a root, and above it perhaps the start
            below = chains | rooted
            rooted |= {(rule[0], *chain) for rule in above_phrases for chain in below if rule[1:] == chain[:1]}
        return sorted(chains | {chain for chain in rooted if chain[0] == len(self.symbols) - 1})

    def nodes(self, tree: Tree) -> Iterator[tuple[int, int, int, Rule]]:
        """(symbol, start, end, rule) in preorder. A tag's rule is (), and an unseen symbol is -1."""
        count, get = len(tree.brackets), self.symbols.get
        symbols = [get((PHRASE if number else ROOT_LABEL, one.label)) for number, one in enumerate(tree.brackets)]
        symbols += [get((TAG, tag)) for tag in tree.tags]
        children = tree.children()
        if self.has_start:
            yield len(self.symbols) - 1, 0, len(tree.words), (len(self.symbols) - 1, symbols[0])
        for node, _ in tree.walk():
            if node < count:
                _, start, end = tree.brackets[node]
                yield symbols[node], start, end, (symbols[node], *(symbols[child] for child in children[node]))
            else:
                yield symbols[node], node - count, node - count + 1, ()

    def rule_name(self, rule: int) -> str:
        parent, *children = (self.names[symbol] for symbol in self.rules.names[rule])
        return f"{parent} → {' '.join(children)}"

    @cached_attribute
    def tables(self) -> GrammarTables:
        symbols = len(self.symbols)
        states = FeatureIndex((symbol,) for symbol in range(symbols))
        successors, completions = set(), []
        for number, (parent, *children) in enumerate(self.rules.names):
            state = children[0]
            for length in range(2, len(children) + 1):
                shorter, state = state, states.add(tuple(children[:length]))
                successors.add((shorter, children[length - 1], state))
            if len(children) > 1:
                completions.append((state, parent, number))
        by_bottom = [(chain[-1], number, chain[0]) for number, chain in enumerate(self.chains)]
        steps = [
            (number, symbol, self.rules.get(chain[depth : depth + 2]))
            for number, chain in enumerate(self.chains)
            for depth, symbol in enumerate(chain)
        ]
        return GrammarTables(
            symbols=symbols,
            tags=len(self.tags),
            phrases=self.phrases,
            longest_chain=max(map(len, self.chains)),
            successors=_grouped(sorted(successors), len(states), SUCCESSOR),
            completions=_grouped(completions, len(states), COMPLETION),
            chains=_grouped(by_bottom, symbols, UNARY_CHAIN),
            steps=_grouped(steps, len(self.chains), STEP),
            begins_with=self._left_corners(),
        )

    def _left_corners(self) -> Array:
        begins = np.eye(len(self.tags), len(self.symbols), dtype=bool)
        pairs, before = sorted({rule[:2] for rule in self.rules.names}), -1
        while begins.sum() > before:
            before = begins.sum()
            for parent, child in pairs:
                begins[:, parent] |= begins[:, child]
        return begins

    def save(self) -> dict[str, Any]:
        lists = {"symbols": self.symbols.names, "rules": self.rules.names, "chains": self.chains}
        return {name: list(map(list, items)) for name, items in lists.items()}

    @classmethod
    def load(cls, saved: dict[str, Any]) -> Grammar:
        symbols, rules, chains = (map(tuple, saved[name]) for name in ("symbols", "rules", "chains"))
        grammar = cls(symbols, rules, chains)
        if not grammar.chains:
            raise InputError("its grammar is empty")
        return grammar


def _grouped(entries: Sequence[tuple[int, int, int]], keys: int, row_type: np.dtype) -> Grouped:
    """Group the entries, each a key and the two fields of a row, by their keys, keeping their order."""
    table = np.array(entries, np.int32).reshape(-1, 3)
    key_of, fields = table[:, 0], table[:, 1:]
    rows = fields[np.argsort(key_of, kind="stable")].ravel().view(row_type)
    return Grouped(offsets(np.bincount(key_of, minlength=keys)), rows)
