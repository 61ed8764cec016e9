"""The state of a parser, and the work on packed sentences."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from svmstruct import InputError, Violations
from svmstruct.blocks import Array, PairTable, SparseRows, offsets
from svmstruct_pcfg import cky, search
from svmstruct_pcfg.forest import MAX_EDGES
from svmstruct_pcfg.grammar import Grammar
from svmstruct_pcfg.lexicon import Lexicon
from svmstruct_pcfg.losses import LOSSES
from svmstruct_pcfg.spans import TEMPLATES, SpanFeatures
from svmstruct_pcfg.treebank import parse_tree, sentence_of
from svmstruct_pcfg.trees import Bracket, Sentence, Tree

MAX_LENGTH = 200
FIRST = np.arange(1)


class Packed(NamedTuple):
    sentences: list[Sentence]
    arrays: cky.Sentences

    def lengths(self, indices: Array) -> Array:
        return self.arrays.starts[indices + 1] - self.arrays.starts[indices]


@dataclass
class Parser:
    """w has the rules, then the `words` table of lexical rules, then the `span_table`.

    Sentences longer than `max_length` get a flat tree under `root`, which is (label, spelling).
    """

    grammar: Grammar
    lexicon: Lexicon | None
    words: PairTable
    spans: SpanFeatures | None
    span_table: PairTable
    loss: str
    root: tuple[str, str]
    max_length: int | None

    @property
    def size(self) -> int:
        return self.span_table.end

    @functools.cached_property
    def layout(self) -> cky.Layout:
        return cky.Layout(self.grammar.binarised, self.lexicon is not None, self.words.arrays, self.span_table.arrays)

    def is_too_long(self, sentence: Sentence) -> bool:
        return len(sentence.words) > (self.max_length or MAX_LENGTH)

    def sentence(self, x: Any) -> Sentence:
        """From a Sentence, a Tree, (word, tag) pairs, or a string or list of tokens as in a file."""
        if isinstance(x, Tree):
            return x.sentence
        if not isinstance(x, Sentence):
            tokens = x.split() if isinstance(x, str) else list(x)
            is_text = all(isinstance(token, str) for token in tokens)
            lexical = self.lexicon is not None
            x = sentence_of(tokens, self.grammar.tags, lexical) if is_text else Sentence(*zip(*tokens, strict=True))
        if not x.words or (self.lexicon is None and len(x.tags or ()) != len(x.words)):
            raise InputError("a sentence needs at least one word and, unless the model is lexical, a tag for each")
        return x

    def pack(self, examples: Sequence[tuple[Any, Any]]) -> Packed:
        sentences = [self.sentence(x) for x, _ in examples]
        searched = [Sentence((), ()) if self.is_too_long(sentence) else sentence for sentence in sentences]
        if self.lexicon is None:
            inputs = self.grammar.tags.numbers(tag for sentence in searched for tag in sentence.tags or ())
        else:
            inputs = np.array([self.lexicon.terminal(word) for one in searched for word in one.words], np.int64)
        lengths = np.array([len(sentence.words) for sentence in searched], np.int64)
        spans = SparseRows.from_lengths([], []) if self.spans is None else self.spans.encode(searched)
        golds = [self._parts(y, length) for (_, y), length in zip(examples, lengths.tolist(), strict=True)]
        gold = np.array([part for parts in golds for part in parts], np.int32).reshape(-1, 4)
        span_starts, gold_starts = offsets(lengths * (lengths + 1) // 2), offsets(list(map(len, golds)))
        return Packed(sentences, cky.Sentences(offsets(lengths), inputs, span_starts, spans.arrays, gold_starts, gold))

    def _parts(self, y: Any, length: int) -> list[tuple[int, int, int, int]]:
        if y is None or not length:
            return []
        tree = as_tree(y)
        if len(tree.words) != length or not all(0 <= start < end <= length for _, start, end in tree.brackets):
            raise InputError(f"the tree does not fit its sentence of {length} words: {str(tree)[:60]}")
        return [
            (symbol, start, end, self.grammar.rules.get(rule)) for symbol, start, end, rule in self.grammar.nodes(tree)
        ]

    def tree(self, sentence: Sentence, parts: Array) -> Tree:
        label, spelling = self.root
        if not len(parts):
            flat = (Bracket(label, 0, len(sentence.words)),)
            return Tree(sentence.words, sentence.tags or ("X",) * len(sentence.words), flat, spelling, parsed=False)
        names, tags, nodes = self.grammar.names, len(self.grammar.tags), parts[self.grammar.has_start :].tolist()
        brackets = tuple([Bracket(names[symbol], start, end) for symbol, start, end, _ in nodes if symbol >= tags])
        return Tree(sentence.words, tuple([names[node[0]] for node in nodes if node[0] < tags]), brackets, spelling)

    @functools.cached_property
    def _longest_chain(self) -> int:
        return max(map(len, self.grammar.chains))

    def _most_parts(self, data: Packed, indices: Array) -> Array:
        gold = data.arrays.gold_starts
        return np.maximum(2 * data.lengths(indices) * self._longest_chain, gold[indices + 1] - gold[indices])

    def room(self, data: Packed, indices: Array) -> search.Found:
        parts = np.empty((self._most_parts(data, indices).sum(), 4), np.int32)
        return np.empty(len(indices) + 1, np.int64), parts, np.zeros(len(indices))

    @property
    def entries_per_part(self) -> int:
        return 1 + (0 if self.spans is None else len(TEMPLATES))

    def predictions(self, w: Array, data: Packed, indices: Array) -> list[Tree]:
        starts, parts, _ = found = self.room(data, indices)
        with within_limits(data, indices):
            search.best_trees(self.layout, w, data.arrays, indices, False, found)
        return [self.tree(data.sentences[index], parts[starts[k] : starts[k + 1]]) for k, index in enumerate(indices)]

    def k_best(self, w: Array, data: Packed, index: int, k: int) -> list[Tree]:
        most = int(self._most_parts(data, np.array(index)))
        starts, parts = np.empty(k + 1, np.int64), np.empty((k * most, 4), np.int32)
        with within_limits(data, np.array([index])):
            count = search.k_best_trees(self.layout, w, data.arrays, index, most, starts, parts)
        trees = [parts[starts[rank] : starts[rank + 1]] for rank in range(count)] or [parts[:0]]
        return [self.tree(data.sentences[index], tree) for tree in trees]

    def differences(self, data: Packed, indices: Array, starts: Array, parts: Array) -> SparseRows:
        """Ψ of the gold trees minus that of the given ones."""
        gold = data.arrays.gold_starts
        room = (int((gold[indices + 1] - gold[indices]).sum()) + int(starts[-1])) * self.entries_per_part
        out = np.empty(len(indices) + 1, np.int64), np.empty(room, np.uint32), np.empty(room)
        search.differences(self.layout, data.arrays, indices, starts, parts, out)
        return SparseRows(out[0], out[1][: out[0][-1]], out[2][: out[0][-1]])

    def gold_psi(self, data: Packed, indices: Array | None = None) -> SparseRows:
        indices = np.arange(len(data.sentences)) if indices is None else indices
        return self.differences(data, indices, np.zeros(len(indices) + 1, np.int64), np.empty((0, 4), np.int32))

    def violations(self, w: Array, data: Packed, indices: Array, power: float | None) -> Violations:
        starts, parts, losses = found = self.room(data, indices)
        with within_limits(data, indices):
            if power is None and self.loss == "brackets":
                search.best_trees(self.layout, w, data.arrays, indices, True, found)
            else:
                objective = LOSSES.index(self.loss), search.MARGIN if power is None else float(power)
                tree = np.empty((self._most_parts(data, indices).max(), 4), np.int32)
                scratch = np.empty(self.entries_per_part, np.uint32), np.empty(self.entries_per_part), tree
                search.most_violated_trees(self.layout, w, data.arrays, indices, objective, scratch, found)

        def output(k: int) -> Tree | None:
            own, (first, stop) = parts[starts[k] : starts[k + 1]], data.arrays.gold_starts[indices[k] :][:2]
            is_gold = np.array_equal(own, data.arrays.gold[first:stop])
            return None if is_gold else self.tree(data.sentences[indices[k]], own)

        effort = float((data.lengths(indices) ** 3).sum()) * len(self.grammar.rules) / 2
        return Violations(self.differences(data, indices, starts, parts), losses, output, effort)

    def weight_name(self, position: int) -> str | tuple[str, str]:
        if position < self.words.offset:
            return self.grammar.rule_name(position)
        if position < self.words.end and self.lexicon is not None:
            (terminal,), (tag,) = self.words.pairs(np.array([position]))
            return f"{self.grammar.names[tag]} → {self.lexicon.names[terminal]}"
        assert self.spans is not None
        (feature,), (label,) = self.span_table.pairs(np.array([position]))
        return self.grammar.names[len(self.grammar.tags) + label], self.spans.name(feature)


def as_tree(y: Any) -> Tree:
    return y if isinstance(y, Tree) else parse_tree(str(y))


@contextlib.contextmanager
def within_limits(data: Packed, indices: Array) -> Iterator[None]:
    try:
        yield
    except OverflowError:
        raise InputError(
            f"a sentence of up to {data.lengths(indices).max()} tokens has more than {MAX_EDGES:,} partial "
            "analyses, which is the limit for this search; lower --max-length, or use --loss brackets with -o 2"
        ) from None
