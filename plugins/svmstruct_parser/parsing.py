"""The state of the parser, and the work on packed sentences."""

from __future__ import annotations

import dataclasses
from collections.abc import Container, Sequence
from typing import Any, NamedTuple

import numpy as np

from svmstruct import InputError, Model, Violations
from svmstruct.blocks import LANES, Array, PairTable, PartFeatures, SparseRows, cached_attribute, offsets, split_dense
from svmstruct_parser import batches, tagging
from svmstruct_parser.batches import Layout, Sentences, Trees
from svmstruct_parser.boundary_features import boundaries_of
from svmstruct_parser.cky import Rules
from svmstruct_parser.grammar import NODE, Grammar
from svmstruct_parser.span_features import SpanFeatures
from svmstruct_pcfg import Bracket, Sentence, TextSplitter, Tree, TreePlugin
from svmstruct_pretrained import Pretrained
from svmstruct_words import Featuriser

# A longer sentence is parsed in pieces, since the chart grows with the square of the length.
LONGEST_CHART = 300
_NO_TREES = Trees(np.zeros(1, np.int64), np.empty(0, NODE))
_EFFORT_PER_SPAN_AND_LABEL = 60


class Packed(NamedTuple):
    """`sentences` have their tags. `golds` has no tree unless every sentence has one."""

    sentences: list[Sentence]
    arrays: Sentences
    golds: Trees

    def lengths(self, indices: Array) -> Array:
        return self.arrays.starts[indices + 1] - self.arrays.starts[indices]


@dataclasses.dataclass
class Parsing:
    """Without a `tagger` and its `splitter`, the tags come from the input."""

    grammar: Grammar
    boundaries: Featuriser
    spans: SpanFeatures
    pretrained: Pretrained | None
    tagger: Model | None
    splitter: TextSplitter | None
    cleans: bool
    max_length: int | None

    @property
    def tags(self) -> Container[str]:
        return self.grammar.tags

    @property
    def length_limit(self) -> int:
        return self.max_length or 2**62

    @cached_attribute
    def tables(self) -> tuple[PairTable, PairTable]:
        """Of the boundaries and of the spans."""
        of_boundaries = PairTable.full(0, self.boundaries.size, 3 * len(self.grammar.labels))
        return of_boundaries, PairTable.full(of_boundaries.end, len(self.spans), 2 * len(self.grammar.labels))

    @cached_attribute
    def layout(self) -> Layout:
        (of_boundaries, of_spans), labels = self.tables, len(self.grammar.labels)
        symbols = labels + len(self.grammar.tags) + 1  # the last stands for any tag that training never saw
        first_chain = of_spans.end + symbols * 3 * labels
        size = first_chain + len(self.grammar.chains)
        return Layout(self.grammar.arrays, of_boundaries.arrays, of_spans.arrays, of_spans.end, first_chain, size)

    def vectors(self, sentences: Sequence[Sentence]) -> Sequence[Array | None]:
        if self.pretrained is None:
            return [None] * len(sentences)
        return self.pretrained.encode([list(sentence.words) for sentence in sentences])

    def pack(self, examples: Sequence[tuple[Any, Any]], boundaries: SparseRows | None = None) -> Packed:
        """`boundaries` are the rows of those features, if they are at hand."""
        sentences = [TreePlugin.as_sentence(x, self.tags, self.splitter) for x, _ in examples]
        if boundaries is None:
            vectors = self.vectors(sentences)
            sentences = self._tagged(sentences, vectors)
        # The chart of a sentence that is too long is not used, so its first word will do.
        searched = [one if self._fits(one) else Sentence(one.words[:1], (one.tags or ())[:1]) for one in sentences]
        if boundaries is None:
            vectors = [
                own if own is None else own[: len(one.words)] for one, own in zip(searched, vectors, strict=True)
            ]
            boundaries = self.boundaries.encode(boundaries_of(searched, vectors)).nodes
        sparse, dense = split_dense(boundaries, self.tables[0])
        lengths = np.array([len(sentence.words) for sentence in searched], np.int64)
        tags = self.grammar.tags.numbers(tag for sentence in searched for tag in sentence.tags or ()).astype(np.int64)
        symbols = len(self.grammar.labels) + np.where(tags < 0, len(self.grammar.tags), tags)
        starts = offsets(lengths), offsets(lengths * (lengths + 1) // 2)
        arrays = Sentences(*starts, symbols, sparse.arrays, dense, self.spans.encode(searched).arrays)
        return Packed(sentences, arrays, self._golds([y for _, y in examples], lengths))

    def _fits(self, sentence: Sentence) -> bool:
        return len(sentence.words) <= min(LONGEST_CHART, self.length_limit)

    def _tagged(self, sentences: list[Sentence], vectors: Sequence[Array | None]) -> list[Sentence]:
        if self.tagger is None or all(isinstance(sentence, tagging.Tagged) for sentence in sentences):
            return sentences
        found = tagging.tag(self.tagger, sentences, vectors)
        pairs = zip(sentences, found, strict=True)
        return [one if isinstance(one, tagging.Tagged) else Sentence(one.words, tags) for one, tags in pairs]

    def _golds(self, ys: Sequence[Any], lengths: Array) -> Trees:
        if any(y is None for y in ys):
            return _NO_TREES
        nodes = []
        for tree, length in zip(map(TreePlugin.as_tree, ys), lengths.tolist(), strict=True):
            if len(tree.words) != length or tree.brackets[0][1:] != (0, length):
                raise InputError(f"the tree does not fit its sentence of {length} words: {str(tree)[:60]}")
            nodes.append(list(self.grammar.nodes(tree)))
        return Trees(offsets(list(map(len, nodes))), np.array([node for own in nodes for node in own], NODE))

    def part_features(self, data: Packed) -> list[PartFeatures]:
        arrays, (of_boundaries, of_spans) = data.arrays, self.tables
        starts, dense = arrays.starts + np.arange(len(arrays.starts)), arrays.dense
        return [
            PartFeatures(starts, of_boundaries, SparseRows(*arrays.boundaries), dense.matrix, dense.offset),
            PartFeatures(arrays.span_starts, of_spans, SparseRows(*arrays.spans)),
        ]

    def _search(self, w: Array, data: Packed, indices: Array, golds: Trees) -> tuple[Trees, Array]:
        layout, labels = self.layout, len(self.grammar.labels)
        scores = w[layout.first_rule : layout.first_chain].reshape(-1, 3, labels)
        extremes = np.column_stack([scores.min(axis=(1, 2)), scores.max(axis=(1, 2))])
        rules = Rules(np.pad(scores, ((0, 0), (0, 0), (0, -labels % LANES))), extremes, w[layout.first_chain :].copy())
        found = Trees(np.empty(len(indices) + 1, np.int64), np.empty(2 * data.lengths(indices).sum(), NODE))
        return found, batches.best_trees(layout, w, rules, data.arrays, indices, golds, found)

    def _tree(self, sentence: Sentence, found: Trees, k: int) -> Tree:
        return self.grammar.tree(sentence, found.nodes[found.starts[k] : found.starts[k + 1]])

    def predictions(self, w: Array, data: Packed, indices: Array) -> list[Tree]:
        found, _ = self._search(w, data, indices, _NO_TREES)
        trees = [self._tree(data.sentences[index], found, k) for k, index in enumerate(indices.tolist())]
        return [tree if self._fits(tree.sentence) else self._too_long(w, tree) for tree in trees]

    def _too_long(self, w: Array, stand_in: Tree) -> Tree:
        """Flat if it is beyond --max-length, and else the parses of its pieces under one root."""
        length = len(stand_in.words)
        brackets = [Bracket(stand_in.brackets[0].label, 0, length)]
        for first in range(0, length if length <= self.length_limit else 0, LONGEST_CHART):
            piece = tagging.Tagged(*(cells[first : first + LONGEST_CHART] for cells in (stand_in.words, stand_in.tags)))
            (tree,) = self.predictions(w, self.pack([(piece, None)]), np.arange(1))
            brackets += [Bracket(label, first + start, first + end) for label, start, end in tree.brackets[1:]]
        return dataclasses.replace(stand_in, brackets=tuple(brackets), parsed=length <= self.length_limit)

    def _differences(self, data: Packed, indices: Array, found: Trees) -> SparseRows:
        longest_chain = int(np.diff(self.grammar.arrays.starts).max())
        room = 4 * int(data.lengths(indices).sum()) * (4 + 3 * longest_chain)
        return SparseRows(*batches.differences(self.layout, data.arrays, indices, data.golds, found, room))

    def violations(self, w: Array, data: Packed, indices: Array) -> Violations:
        found, losses = self._search(w, data, indices, data.golds)
        rows = self._differences(data, indices, found)

        def output(k: int) -> Tree | None:
            return self._tree(data.sentences[indices[k]], found, k) if rows.starts[k + 1] > rows.starts[k] else None

        spans = float((data.lengths(indices) ** 2).sum()) / 2
        return Violations(rows, losses, output, spans * len(self.grammar.labels) * _EFFORT_PER_SPAN_AND_LABEL)

    def psi(self, data: Packed) -> SparseRows:
        """Of a single packed sentence."""
        only, size = np.arange(1), self.layout.size
        row = self._differences(data, only, Trees(np.zeros(2, np.int64), _NO_TREES.nodes))
        positions, values = [row.indices[row.indices < size]], [row.values[row.indices < size]]
        cells = row.indices[row.indices >= size].astype(np.int64) - size
        for kind in self.part_features(data):
            parts, labels = np.divmod(
                cells[(cells >= 0) & (cells < kind.starts[1] * kind.table.width)], kind.table.width
            )
            cells -= kind.starts[1] * kind.table.width
            features = kind.sparse.to_scipy(max(kind.table.height, 1))[parts].tocoo()
            positions.append(kind.table.offset + features.col * kind.table.width + labels[features.row])
            values.append(features.data)
            if kind.dense.size:
                columns = np.arange(kind.dense.shape[1]) * kind.table.width
                positions.append((kind.dense_offset + columns + labels[:, None]).ravel())
                values.append(kind.dense[parts].ravel())
        return SparseRows.from_lengths([sum(map(len, positions))], np.concatenate(positions), np.concatenate(values))

    def weight_name(self, position: int) -> tuple[str, str]:
        """(label, feature)."""
        labels, layout, (of_boundaries, of_spans) = self.grammar.labels.names, self.layout, self.tables
        if position >= layout.first_chain:
            place, chain = self.grammar.chains.names[position - layout.first_chain]
            return chain[0], f"{' over '.join(chain)} on a {('word', 'phrase', 'sentence')[place]}"
        row, label = divmod(position, len(labels))  # every block begins at a multiple of the number of labels
        if position < of_boundaries.end:
            return labels[label], f"{('start', 'end', 'split')[row % 3]}: {self.boundaries.name(row // 3)}"
        if position < of_spans.end:
            feature, block = divmod(row - of_spans.offset // len(labels), 2)
            return labels[label], f"{('span', 'later children')[block]}: {self.spans.name(feature)}"
        symbol, place = divmod(row - layout.first_rule // len(labels), 3)
        child = [*labels, *self.grammar.tags.names, "<unseen tag>"][symbol]
        return labels[label], f"{('first', 'middle', 'last')[place]} child {child}"
