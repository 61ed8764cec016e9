"""The state of `pcfg`. Its parts are the words and the spans, and its rules are shared."""

from __future__ import annotations

import sys
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from svmstruct import Block, Found, Kind, Layout, PartRows, PartsBatch
from svmstruct.blocks import Array, PairTable, SparseRows, cached_attribute, known_entries, offsets, stretches
from svmstruct_pcfg import batches
from svmstruct_pcfg.batches import NO_TREES, Scored, Trees, within_limits
from svmstruct_pcfg.features.lexicon import Lexicon
from svmstruct_pcfg.features.spans import BracketFeatures
from svmstruct_pcfg.files.annotation import bare_tag
from svmstruct_pcfg.files.plain_text import TextSplitter
from svmstruct_pcfg.files.sentences import as_sentence
from svmstruct_pcfg.files.treebank import as_tree
from svmstruct_pcfg.grammar import Grammar
from svmstruct_pcfg.losses import LOSSES
from svmstruct_pcfg.searches.inputs import NONE, PART
from svmstruct_pcfg.searches.oracle import Objective
from svmstruct_pcfg.trees import Bracket, Sentence, Tree

MAX_LENGTH = 200
_NO_SCORES = np.empty((0, 0))
_ADVICE = "lower --max-length, or use --loss brackets with -o 2"


class PcfgBatch(NamedTuple):
    """Sentence i has the `inputs[starts[i]:starts[i + 1]]`, or none if it is too long.

    They are terminals if the model is lexical, and otherwise tags. An unknown one is negative.
    """

    sentences: list[Sentence]
    starts: Array
    inputs: Array
    golds: Trees


@dataclass
class PcfgState:
    """w has the rules, then the `words` table of lexical rules, then those of `spans`. `pairs` is as for `Layout`.

    Sentences longer than `max_length` get a flat tree under `root`, which is (label, spelling).
    A model that `cleans` was trained without the annotation of a treebank, and takes it out of its input too.
    One with a `lexicon` has a `splitter` for plain text.
    """

    grammar: Grammar
    lexicon: Lexicon | None
    words: PairTable
    spans: BracketFeatures | None
    loss: str
    root: tuple[str, str]
    max_length: int | None
    cleans: bool
    splitter: TextSplitter | None
    has_first_defaults: bool = False
    pairs: dict[str, Any] | None = None

    def kinds(self) -> dict[str, Kind]:
        grammar = self.grammar
        kinds = {"rule": Kind(PairTable.full(0, len(grammar.rules), 1), "shared", name=self._rule_name)}
        if self.lexicon is not None:
            kinds["word"] = Kind(self.words, name=self._word_name)
        if self.spans is not None:
            table = PairTable.full(0, len(self.spans), grammar.phrases - len(grammar.tags))
            kinds["span"] = Kind(table, name=self._span_name)
        return kinds

    @cached_attribute
    def layout(self) -> Layout:
        return Layout(self.kinds(), self.pairs)

    def _rule_name(self, rule: int, column: int) -> str:
        return self.grammar.rule_name(rule)

    def _word_name(self, terminal: int, tag: int) -> str:
        assert self.lexicon is not None
        return f"{self.grammar.names[tag]} → {self.lexicon.names[terminal]}"

    def _span_name(self, feature: int, label: int) -> tuple[str, str]:
        assert self.spans is not None
        return self.grammar.names[len(self.grammar.tags) + label], self.spans.name(feature)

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

    def batch(self, examples: Sequence[tuple[Any, Any]]) -> PartsBatch:
        sentences = [self.sentence(x) for x, _ in examples]
        searched = [Sentence((), ()) if self.is_too_long(sentence) else sentence for sentence in sentences]
        if self.lexicon is None:
            inputs = self.grammar.tags.numbers(tag for sentence in searched for tag in sentence.tags or ())
        else:
            inputs = np.array([self.lexicon.terminal(word) for one in searched for word in one.words], np.int64)
        lengths = np.array([len(sentence.words) for sentence in searched], np.int64)
        parts = {}
        if self.lexicon is not None:
            parts["word"] = PartRows(
                offsets(lengths), known_entries(np.arange(len(inputs) + 1), inputs.astype(np.int32))
            )
        if self.spans is not None:
            parts["span"] = PartRows(offsets(lengths * (lengths + 1) // 2), self.spans.encode(searched))
        nodes = [self._parts(y, length) for (_, y), length in zip(examples, lengths.tolist(), strict=True)]
        golds = Trees(offsets(list(map(len, nodes))), np.array([node for own in nodes for node in own], PART))
        chosen = None if all(y is None for _, y in examples) else self._chosen(golds)
        return PartsBatch(parts, chosen, PcfgBatch(sentences, offsets(lengths), inputs, golds))

    def _chosen(self, trees: Trees) -> dict[str, SparseRows]:
        nodes, tags, phrases = trees.parts[: trees.starts[-1]], len(self.grammar.tags), self.grammar.phrases
        symbols, starts, ends = nodes["symbol"], nodes["start"], nodes["end"]

        def counts(is_used: Array, cells: Array) -> SparseRows:
            return SparseRows(offsets(is_used)[trees.starts], cells[is_used].astype(np.uint32))

        chosen = {"rule": counts(nodes["rule"] != NONE, nodes["rule"])}
        if self.lexicon is not None:
            chosen["word"] = counts((symbols >= 0) & (symbols < tags), starts * tags + symbols)
        if self.spans is not None:
            spans = ends * (ends - 1) // 2 + starts
            chosen["span"] = counts((symbols >= tags) & (symbols < phrases), spans * (phrases - tags) + symbols - tags)
        return chosen

    def _parts(self, y: Any, length: int) -> list[tuple[int, int, int, int]]:
        if y is None or not length:
            return []
        nodes = self.grammar.nodes(as_tree(y, length))
        return [(symbol, start, end, self.grammar.rules.get(rule)) for symbol, start, end, rule in nodes]

    def _flat_tree(self, sentence: Sentence) -> Tree:
        label, spelling = self.root
        flat = (Bracket(label, 0, len(sentence.words)),)
        return Tree(sentence.words, sentence.tags or ("X",) * len(sentence.words), flat, spelling, parsed=False)

    def tree(self, sentence: Sentence, parts: Array) -> Tree:
        if not len(parts):
            return self._flat_tree(sentence)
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
        _, spelling = self.root
        return Tree(sentence.words, tuple(tags), tuple(brackets), spelling)

    def scored(self, block: Block) -> Scored:
        firsts, stops = block.data.starts[block.indices], block.data.starts[block.indices + 1]
        inputs = block.data.inputs[stretches(firsts, stops)]
        if self.lexicon is None:
            tags = batches.given_tag_scores(inputs, len(self.grammar.tags))
        else:
            tags = batches.lexical_tag_scores(inputs, self.words.starts, self.words.columns, block.scores["word"])
        spans = block.scores.get("span", _NO_SCORES)
        return Scored.of(self.grammar.tables, stops - firsts, block.scores["rule"], tags, spans)

    def best(self, block: Block) -> Found:
        scored = self.scored(block)
        with within_limits(scored, _ADVICE):
            trees, losses = batches.best_trees(scored, NO_TREES, False)
        return self._found(block, scored, trees, losses)

    def most_violated(self, block: Block, power: float | None) -> Found:
        """Under slack rescaling with this power of Δ, or else under margin rescaling."""
        scored, golds = self.scored(block), block.data.golds.take(block.indices)
        counts_tags = self.loss == "brackets" and self.lexicon is not None
        with within_limits(scored, _ADVICE):
            if power is None and self.loss == "brackets":  # the one case that splits over spans
                trees, losses = batches.best_trees(scored, golds, counts_tags)
            else:
                objective = Objective(LOSSES.index(self.loss), power is not None, float(power or 0))
                trees, losses = batches.most_violated_trees(scored, golds, counts_tags, block.gold_scores(), objective)
        return self._found(block, scored, trees, losses)

    def _found(self, block: Block, scored: Scored, trees: Trees, losses: Array) -> Found:
        sentences, indices = block.data.sentences, block.indices
        effort = float((np.diff(scored.starts) ** 3).sum()) * len(self.grammar.rules) / 2
        return Found(
            lambda k: self.tree(sentences[indices[k]], trees.parts_of(k)), lambda: self._chosen(trees), losses, effort
        )

    def k_best(self, block: Block, k: int) -> list[list[Tree]]:
        scored, ranked = self.scored(block), []
        for number, index in enumerate(block.indices):
            with within_limits(scored, _ADVICE):
                found = batches.k_best_trees(scored, number, k)
            sentence = block.data.sentences[index]
            ranked.append([self.tree(sentence, parts) for parts in found.each()] or [self._flat_tree(sentence)])
        return ranked

    def marginals(self, block: Block) -> tuple[Array, dict[str, Array]]:
        """With tables of words and spans, whether or not the model has weights for them."""
        scored = self.scored(block)
        with within_limits(scored, _ADVICE):
            log_z, rules, tags, spans = batches.expected_counts(scored)
        return log_z, {"rule": rules, "word": tags, "span": spans}
