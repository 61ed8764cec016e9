"""The state of the parser, whose parts are the boundaries between words and the spans."""

from __future__ import annotations

import dataclasses
from collections.abc import Container, Sequence
from typing import Any, NamedTuple

import numpy as np

from svmstruct import Block, Found, Kind, Layout, PartRows, PartsBatch
from svmstruct.blocks import LANES, Array, PairTable, SparseRows, cached_attribute, offsets
from svmstruct_parser import batches, tagging
from svmstruct_parser.batches import KINDS, Tags, Trees
from svmstruct_parser.boundary_features import boundaries_of
from svmstruct_parser.cky import Rules
from svmstruct_parser.grammar import NODE, Grammar
from svmstruct_parser.span_features import PhraseFeatures
from svmstruct_pcfg import Bracket, Sentence, TextSplitter, Tree, TreePlugin
from svmstruct_pretrained import Pretrained
from svmstruct_tagger import InnerTagger
from svmstruct_words import Featuriser

# A longer sentence is parsed in pieces, since the chart grows with the square of the length.
LONGEST_CHART = 300
_NO_TREES = Trees(np.zeros(1, np.int64), np.empty(0, NODE))
_EFFORT_PER_SPAN_AND_LABEL = 40


class ParserBatch(NamedTuple):
    """`sentences` have their tags. `golds` has no tree unless every sentence has one."""

    sentences: list[Sentence]
    tags: Tags
    golds: Trees


@dataclasses.dataclass
class Parsing:
    """Without a `tagger` and its `splitter`, the tags come from the input. `pairs` is as for `Layout`."""

    grammar: Grammar
    boundaries: Featuriser
    spans: PhraseFeatures
    pretrained: Pretrained | None
    tagger: InnerTagger | None
    splitter: TextSplitter | None
    cleans: bool
    max_length: int | None
    pairs: dict[str, Any] | None = None

    @property
    def tags(self) -> Container[str]:
        return self.grammar.tags

    @property
    def length_limit(self) -> int:
        return self.max_length or 2**62

    def kinds(self) -> dict[str, Kind]:
        labels = len(self.grammar.labels)
        symbols = labels + len(self.grammar.tags) + 1  # the last stands for any tag that training never saw
        return {
            "boundary": Kind(PairTable.full(0, self.boundaries.size, 3 * labels), name=self._boundary_name),
            "span": Kind(PairTable.full(0, len(self.spans), 2 * labels), name=self._span_name),
            "rule": Kind(PairTable.full(0, 3 * symbols, labels), "shared", name=self._rule_name),
            "chain": Kind(PairTable.full(0, 1, len(self.grammar.chains)), "shared", name=self._chain_name),
        }

    @cached_attribute
    def layout(self) -> Layout:
        return Layout(self.kinds(), self.pairs)

    def _boundary_name(self, feature: int, column: int) -> tuple[str, str]:
        role, label = divmod(column, len(self.grammar.labels))
        return self.grammar.labels.names[label], f"{('start', 'end', 'split')[role]}: {self.boundaries.name(feature)}"

    def _span_name(self, feature: int, column: int) -> tuple[str, str]:
        role, label = divmod(column, len(self.grammar.labels))
        return self.grammar.labels.names[label], f"{('span', 'later children')[role]}: {self.spans.name(feature)}"

    def _rule_name(self, row: int, label: int) -> tuple[str, str]:
        (symbol, place), labels = divmod(row, 3), self.grammar.labels.names
        child = [*labels, *self.grammar.tags.names, "<unseen tag>"][symbol]
        return labels[label], f"{('first', 'middle', 'last')[place]} child {child}"

    def _chain_name(self, row: int, number: int) -> tuple[str, str]:
        place, chain = self.grammar.chains.names[number]
        return chain[0], f"{' over '.join(chain)} on a {('word', 'phrase', 'sentence')[place]}"

    def vectors(self, sentences: Sequence[Sentence]) -> Sequence[Array | None]:
        if self.pretrained is None:
            return [None] * len(sentences)
        return self.pretrained.encode([list(sentence.words) for sentence in sentences])

    def batch(self, examples: Sequence[tuple[Any, Any]], boundaries: SparseRows | None = None) -> PartsBatch:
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
        lengths = np.array([len(sentence.words) for sentence in searched], np.int64)
        tags = self.grammar.tags.numbers(tag for sentence in searched for tag in sentence.tags or ()).astype(np.int64)
        symbols = len(self.grammar.labels) + np.where(tags < 0, len(self.grammar.tags), tags)
        parts = {
            "boundary": PartRows(offsets(lengths + 1), boundaries),
            "span": PartRows(offsets(lengths * (lengths + 1) // 2), self.spans.encode(searched)),
        }
        data = ParserBatch(sentences, Tags(offsets(lengths), symbols), self._golds([y for _, y in examples], lengths))
        chosen = None if data.golds is _NO_TREES else self._chosen(data.tags, np.arange(len(examples)), data.golds)
        return PartsBatch(parts, chosen, data)

    def _fits(self, sentence: Sentence) -> bool:
        return len(sentence.words) <= min(LONGEST_CHART, self.length_limit)

    def _tagged(self, sentences: list[Sentence], vectors: Sequence[Array | None]) -> list[Sentence]:
        if self.tagger is None or all(isinstance(sentence, tagging.Tagged) for sentence in sentences):
            return sentences
        found = self.tagger.tag(tagging.inputs(sentences, vectors))
        pairs = zip(sentences, found, strict=True)
        return [one if isinstance(one, tagging.Tagged) else Sentence(one.words, tags) for one, tags in pairs]

    def _golds(self, ys: Sequence[Any], lengths: Array) -> Trees:
        if any(y is None for y in ys):
            return _NO_TREES
        trees = map(TreePlugin.as_tree, ys, lengths.tolist())
        nodes = [list(self.grammar.nodes(tree)) for tree in trees]
        return Trees(offsets(list(map(len, nodes))), np.array([node for own in nodes for node in own], NODE))

    def _chosen(self, tags: Tags, indices: Array, trees: Trees) -> dict[str, SparseRows]:
        chains = self.grammar.arrays
        room = int(trees.starts[-1] * (1 + 2 * np.diff(chains.starts).max()))
        starts, cells = np.zeros((len(indices) + 1, len(KINDS)), np.int64), np.empty((len(KINDS), room), np.uint32)
        batches.list_cells(chains, tags, indices, trees, starts, cells)
        return {
            kind: SparseRows(starts[:, number].copy(), cells[number, : starts[-1, number]].copy())
            for number, kind in enumerate(KINDS)
        }

    def search(self, block: Block, adds_loss: bool) -> Found:
        (sentences, tags, golds), indices, labels = block.data, block.indices, len(self.grammar.labels)
        scores = block.scores["rule"].reshape(-1, 3, labels)
        padded = np.zeros((len(scores), 3, labels + -labels % LANES))
        padded[:, :, :labels] = scores
        extremes = np.column_stack([scores.min(axis=(1, 2)), scores.max(axis=(1, 2))])
        rules = Rules(padded, extremes, block.scores["chain"].copy())
        boundaries, spans = block.scores["boundary"], block.scores["span"]
        found = Trees(np.empty(len(block) + 1, np.int64), np.empty(2 * len(boundaries), NODE))
        losses = batches.best_trees(
            self.grammar.arrays, rules, boundaries, spans, tags, indices, golds if adds_loss else _NO_TREES, found
        )

        def output(k: int) -> Tree:
            return self.grammar.tree(sentences[indices[k]], found.nodes[found.starts[k] : found.starts[k + 1]])

        effort = len(spans) * labels * _EFFORT_PER_SPAN_AND_LABEL
        return Found(output, lambda: self._chosen(tags, indices, found), losses, effort)

    def predictions(self, block: Block) -> Found:
        trees = map(self.search(block, adds_loss=False).output, range(len(block)))
        return Found([tree if self._fits(tree.sentence) else self._too_long(block, tree) for tree in trees].__getitem__)

    def _too_long(self, block: Block, stand_in: Tree) -> Tree:
        """Flat if it is beyond --max-length, and else the parses of its pieces under one root."""
        length = len(stand_in.words)
        brackets = [Bracket(stand_in.brackets[0].label, 0, length)]
        if length > self.length_limit:
            return dataclasses.replace(stand_in, brackets=tuple(brackets), parsed=False)
        for first in range(0, length, LONGEST_CHART):
            piece = tagging.Tagged(*(cells[first : first + LONGEST_CHART] for cells in (stand_in.words, stand_in.tags)))
            tree = self.search(block.beside(self.batch([(piece, None)]), 1), adds_loss=False).output(0)
            brackets += [Bracket(label, first + start, first + end) for label, start, end in tree.brackets[1:]]
        return dataclasses.replace(stand_in, brackets=tuple(brackets), parsed=True)
