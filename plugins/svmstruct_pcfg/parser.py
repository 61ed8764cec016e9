"""The state of a parser, and the work on packed sentences."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from svmstruct import InputError, Violations
from svmstruct.blocks import Array, PairTable, SparseRows, cached_attribute, offsets
from svmstruct_pcfg import batches
from svmstruct_pcfg.batches import Found
from svmstruct_pcfg.features.lexicon import Lexicon
from svmstruct_pcfg.features.scoring import Layout, Sentences
from svmstruct_pcfg.features.spans import TEMPLATES, SpanFeatures
from svmstruct_pcfg.files.annotation import bare_tag
from svmstruct_pcfg.files.plain_text import TextSplitter
from svmstruct_pcfg.files.sentences import as_sentence
from svmstruct_pcfg.files.treebank import as_tree
from svmstruct_pcfg.grammar import Grammar
from svmstruct_pcfg.losses import LOSSES
from svmstruct_pcfg.searches.forest import MAX_EDGES
from svmstruct_pcfg.searches.inputs import PART
from svmstruct_pcfg.searches.oracle import Objective
from svmstruct_pcfg.trees import Bracket, Sentence, Tree

MAX_LENGTH = 200
FIRST = np.arange(1)


class Packed(NamedTuple):
    sentences: list[Sentence]
    arrays: Sentences

    def lengths(self, indices: Array) -> Array:
        return self.arrays.starts[indices + 1] - self.arrays.starts[indices]

    def gold_sizes(self, indices: Array) -> Array:
        return self.arrays.gold_starts[indices + 1] - self.arrays.gold_starts[indices]


@dataclass
class Parser:
    """w has the rules, then the `words` table of lexical rules, then the `span_table`.

    Sentences longer than `max_length` get a flat tree under `root`, which is (label, spelling).
    A parser that `cleans` was trained without the annotation of a treebank, and takes it out of its input too.
    One with a `lexicon` has a `splitter` for plain text.
    """

    grammar: Grammar
    lexicon: Lexicon | None
    words: PairTable
    spans: SpanFeatures | None
    span_table: PairTable
    loss: str
    root: tuple[str, str]
    max_length: int | None
    cleans: bool
    splitter: TextSplitter | None
    has_first_defaults: bool = False

    @property
    def size(self) -> int:
        return self.span_table.end

    @cached_attribute
    def layout(self) -> Layout:
        return Layout(
            grammar=self.grammar.tables,
            rules=len(self.grammar.rules),
            is_lexical=self.lexicon is not None,
            words=self.words.arrays,
            has_spans=self.spans is not None,
            spans=self.span_table.arrays,
        )

    @property
    def length_limit(self) -> int:
        """Only the user's own limit takes sentences out of the scores."""
        return self.max_length or sys.maxsize

    def is_too_long(self, sentence: Sentence) -> bool:
        return len(sentence.words) > (self.max_length or MAX_LENGTH)

    @property
    def tags(self) -> Container[str]:
        return self.grammar.tags

    def sentence(self, x: Any) -> Sentence:
        x = as_sentence(x, self.grammar.tags, self.splitter)
        if self.cleans and x.tags and not all(tag in self.grammar.tags for tag in x.tags):
            return Sentence(x.words, tuple(map(bare_tag, x.tags)))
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
        arrays = Sentences(
            starts=offsets(lengths),
            inputs=inputs,
            span_starts=offsets(lengths * (lengths + 1) // 2),
            spans=spans.arrays,
            gold_starts=offsets([len(parts) for parts in golds]),
            gold=np.array([part for parts in golds for part in parts], PART),
        )
        return Packed(sentences, arrays)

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
        if self.grammar.has_start:
            parts = parts[1:]
        names, tag_count = self.grammar.names, len(self.grammar.tags)
        tags, brackets = [], []
        columns = parts["symbol"].tolist(), parts["start"].tolist(), parts["end"].tolist()  # quicker than by rows
        for symbol, start, end in zip(*columns, strict=True):
            if symbol < tag_count:
                tags.append(names[symbol])
            else:
                brackets.append(Bracket(names[symbol], start, end))
        return Tree(sentence.words, tuple(tags), tuple(brackets), spelling)

    @cached_attribute
    def _longest_chain(self) -> int:
        return max(map(len, self.grammar.chains))

    def _most_parts(self, data: Packed, indices: Array) -> Array:
        """A tree over n tokens has fewer than 2n different spans, each with one unary chain."""
        return np.maximum(2 * data.lengths(indices) * self._longest_chain, data.gold_sizes(indices))

    def room(self, data: Packed, indices: Array) -> Found:
        return Found.with_room(len(indices), self._most_parts(data, indices).sum())

    @property
    def entries_per_part(self) -> int:
        return 1 if self.spans is None else 1 + len(TEMPLATES)

    def predictions(self, w: Array, data: Packed, indices: Array) -> list[Tree]:
        found = self.room(data, indices)
        with within_limits(data, indices):
            batches.best_trees(self.layout, w, data.arrays, indices, adds_loss=False, out=found)
        return [self.tree(data.sentences[index], found.parts_of(k)) for k, index in enumerate(indices)]

    def k_best(self, w: Array, data: Packed, index: int, k: int) -> list[Tree]:
        most_parts = int(self._most_parts(data, np.array(index)))
        found = Found.with_room(k, k * most_parts)
        with within_limits(data, np.array([index])):
            count = batches.k_best_trees(self.layout, w, data.arrays, index, k, most_parts, found)
        # Without a parse the first tree has no parts, and becomes the flat one.
        return [self.tree(data.sentences[index], found.parts_of(rank)) for rank in range(max(count, 1))]

    def differences(self, data: Packed, indices: Array, found: Found) -> SparseRows:
        """Ψ of the gold trees minus that of the found ones."""
        room = int(data.gold_sizes(indices).sum() + found.starts[-1]) * self.entries_per_part
        starts, positions, values = np.empty(len(indices) + 1, np.int64), np.empty(room, np.uint32), np.empty(room)
        batches.write_differences(self.layout, data.arrays, indices, found, (starts, positions, values))
        return SparseRows(starts, positions[: starts[-1]], values[: starts[-1]])

    def gold_psi(self, data: Packed, indices: Array | None = None) -> SparseRows:
        indices = np.arange(len(data.sentences)) if indices is None else indices
        return self.differences(data, indices, Found.with_room(len(indices), parts=0))

    def violations(self, w: Array, data: Packed, indices: Array, power: float | None) -> Violations:
        """The most violated trees: under slack rescaling with this power of Δ, or without one margin rescaling."""
        found = self.room(data, indices)
        with within_limits(data, indices):
            if power is None and self.loss == "brackets":  # the one case that splits over spans
                batches.best_trees(self.layout, w, data.arrays, indices, adds_loss=True, out=found)
            else:
                objective = Objective(LOSSES.index(self.loss), power is not None, float(power or 0))
                most_parts = int(self._most_parts(data, indices).max())
                batches.most_violated_trees(
                    self.layout, w, data.arrays, indices, objective, most_parts, self.entries_per_part, found
                )

        def output(k: int) -> Tree | None:
            index, parts, gold_starts = indices[k], found.parts_of(k), data.arrays.gold_starts
            if np.array_equal(parts, data.arrays.gold[gold_starts[index] : gold_starts[index + 1]]):
                return None
            return self.tree(data.sentences[index], parts)

        effort = float((data.lengths(indices) ** 3).sum()) * len(self.grammar.rules) / 2
        return Violations(self.differences(data, indices, found), found.losses, output, effort)

    def weight_name(self, position: int) -> str | tuple[str, str]:
        if position < self.words.offset:
            return self.grammar.rule_name(position)
        if position < self.words.end and self.lexicon is not None:
            (terminal,), (tag,) = self.words.pairs(np.array([position]))
            return f"{self.grammar.names[tag]} → {self.lexicon.names[terminal]}"
        assert self.spans is not None
        (feature,), (label,) = self.span_table.pairs(np.array([position]))
        return self.grammar.names[len(self.grammar.tags) + label], self.spans.name(feature)


@contextlib.contextmanager
def within_limits(data: Packed, indices: Array) -> Iterator[None]:
    try:
        yield
    except OverflowError:
        raise InputError(
            f"a sentence of up to {data.lengths(indices).max()} tokens has more than {MAX_EDGES:,} partial "
            "analyses, which is the limit for this search; lower --max-length, or use --loss brackets with -o 2"
        ) from None
