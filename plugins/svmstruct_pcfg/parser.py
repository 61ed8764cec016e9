"""The state of a parser. Its parts are the words and the spans, and its rules are shared."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from svmstruct import Block, Found, InputError, Kind, Layout, PartRows, PartsBatch
from svmstruct.blocks import Array, PairTable, SparseRows, cached_attribute, known_entries, offsets, stretches
from svmstruct_pcfg import batches
from svmstruct_pcfg.batches import Scored, Trees
from svmstruct_pcfg.features.lexicon import Lexicon
from svmstruct_pcfg.features.spans import BracketFeatures
from svmstruct_pcfg.files.annotation import bare_tag
from svmstruct_pcfg.files.plain_text import TextSplitter
from svmstruct_pcfg.files.sentences import as_sentence
from svmstruct_pcfg.files.treebank import as_tree
from svmstruct_pcfg.grammar import Grammar
from svmstruct_pcfg.losses import LOSSES
from svmstruct_pcfg.searches.forest import MAX_EDGES
from svmstruct_pcfg.searches.inputs import NONE, PART
from svmstruct_pcfg.searches.oracle import Objective
from svmstruct_pcfg.trees import Bracket, Sentence, Tree

MAX_LENGTH = 200
_NO_SCORES = np.empty((0, 0))


class Packed(NamedTuple):
    """Sentence i has the `inputs[starts[i]:starts[i + 1]]` of `Scored`."""

    sentences: list[Sentence]
    starts: Array
    inputs: Array
    golds: Trees


@dataclass
class Parser:
    """w has the rules, then the `words` table of lexical rules, then those of `spans`. `pairs` is as for `Layout`.

    Sentences longer than `max_length` get a flat tree under `root`, which is (label, spelling).
    A parser that `cleans` was trained without the annotation of a treebank, and takes it out of its input too.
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
        return PartsBatch(parts, chosen, Packed(sentences, offsets(lengths), inputs, golds))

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

    def most_parts(self, lengths: Any) -> Any:
        """A tree over n tokens has fewer than 2n different spans, each with one unary chain."""
        return 2 * lengths * self._longest_chain

    def scored(self, block: Block) -> Scored:
        firsts, stops = block.data.starts[block.indices], block.data.starts[block.indices + 1]
        lengths = stops - firsts
        return Scored(
            grammar=self.grammar.tables,
            is_lexical=self.lexicon is not None,
            words=self.words.arrays,
            starts=offsets(lengths),
            span_starts=offsets(lengths * (lengths + 1) // 2),
            inputs=block.data.inputs[stretches(firsts, stops)],
            rules=block.scores["rule"],
            tags=block.scores.get("word", _NO_SCORES),
            spans=block.scores.get("span", _NO_SCORES),
        )

    def search(self, block: Block, is_oracle: bool = False, power: float | None = None) -> Found:
        """The best trees, or the most violated: under slack rescaling with this power of Δ, or else the margin's."""
        scored, indices, (sentences, _, _, golds) = self.scored(block), block.indices, block.data
        lengths = np.diff(scored.starts)
        most_parts = np.maximum(self.most_parts(lengths), golds.starts[indices + 1] - golds.starts[indices])
        found = Trees.with_room(len(block), most_parts.sum())
        with within_limits(scored):
            if not is_oracle:
                losses = batches.best_trees(scored, golds, indices[:0], found)
            elif power is None and self.loss == "brackets":  # the one case that splits over spans
                losses = batches.best_trees(scored, golds, indices, found)
            else:
                objective = Objective(LOSSES.index(self.loss), power is not None, float(power or 0))
                losses = batches.most_violated_trees(
                    scored, golds, indices, block.gold_scores(), objective, int(most_parts.max()), found
                )
        effort = float((lengths**3).sum()) * len(self.grammar.rules) / 2
        return Found(
            lambda k: self.tree(sentences[indices[k]], found.parts_of(k)), lambda: self._chosen(found), losses, effort
        )

    def k_best(self, block: Block, k: int) -> list[list[Tree]]:
        scored, ranked = self.scored(block), []
        for number, most_parts in enumerate(self.most_parts(np.diff(scored.starts)).tolist()):
            found, sentence = Trees.with_room(k, k * most_parts), block.data.sentences[block.indices[number]]
            with within_limits(scored):
                count = batches.k_best_trees(scored.grammar, batches.scores_of(scored, number), k, most_parts, found)
            # Without a parse the first tree has no parts, and becomes the flat one.
            ranked.append([self.tree(sentence, found.parts_of(rank)) for rank in range(max(count, 1))])
        return ranked

    def marginals(self, block: Block) -> tuple[Array, dict[str, Array]]:
        """With tables of words and spans, whether or not the model has weights for them."""
        scored, tags = self.scored(block), len(self.grammar.tags)
        tables = {
            "rule": np.zeros((len(block), len(scored.rules))),
            "word": np.zeros((scored.starts[-1], tags)),
            "span": np.zeros((scored.span_starts[-1], self.grammar.phrases - tags)),
        }
        with within_limits(scored):
            return batches.add_all_marginals(scored, *tables.values()), tables


@contextlib.contextmanager
def within_limits(scored: Scored) -> Iterator[None]:
    try:
        yield
    except OverflowError:
        raise InputError(
            f"a sentence of up to {np.diff(scored.starts).max()} tokens has more than {MAX_EDGES:,} partial "
            "analyses, which is the limit for this search; lower --max-length, or use --loss brackets with -o 2"
        ) from None
