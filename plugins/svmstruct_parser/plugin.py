"""The hooks of `parser`."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from svmstruct import Block, Found, Layout, Option, Options, PartsBatch, Prepared, hookimpl
from svmstruct.blocks import (
    PAIRS_OPTION,
    Array,
    Example,
    began_before,
    bounded,
    check_types,
    keeps_all_pairs,
    seen_pairs,
)
from svmstruct_parser import tagging, upgrade
from svmstruct_parser.boundary_features import TEMPLATES, boundaries_of
from svmstruct_parser.grammar import BARE_WORD, NO_PARENT, Grammar, bracket_loss
from svmstruct_parser.parsing import LONGEST_CHART, Parsing
from svmstruct_parser.span_features import PhraseFeatures
from svmstruct_pcfg import TextSplitter, Tree, TreePlugin
from svmstruct_pretrained import OPTIONS as PRETRAINED_OPTIONS, Pretrained
from svmstruct_tagger import InnerTagger, tags_by_cross_validation
from svmstruct_words import Featuriser

log = logging.getLogger("svmstruct")
_COST = 0.02
# A feature must be seen once more for every so many training words.
_WORDS_PER_COUNT = 60_000
_SAMPLE = 30 * "(S (NP (D a) (N cat)) (VP (V sees) (NP (N mice)) (PP (P in) (NP (N grass)))))\n(S (VP (V eat)))\n"


class Parser(TreePlugin):
    """Constituency parsing of plain text, with its own tagger.

    x is a string, a list of words, or with `gold_tags` a list of (word, tag) pairs or a `Sentence`.
    y is a `Tree`, or in training also a bracketed string.
    """

    @hookimpl
    def add_options(self) -> list[Option]:
        return [
            Option("gold_tags", bool, False, "take the tags from the input, instead of predicting them", stage="both"),
            Option(
                "max_length",
                bounded(int, 1),
                stage="both",
                metavar="N",
                help=f"most tokens per sentence (default: train on up to {LONGEST_CHART}, and parse all)",
            ),
            PAIRS_OPTION,
            *PRETRAINED_OPTIONS,
            *self.tree_options(),
        ]

    @hookimpl
    def prepare_examples(self, examples: Sequence[Example], options: Options) -> list[Example | None]:
        limit = min(options.max_length or LONGEST_CHART, LONGEST_CHART)
        trees = [self.as_tree(y) for _, y in examples]
        kept = [tree for tree in trees if len(tree.words) <= limit]
        if len(kept) < len(trees):
            log.info(f"left out {len(trees) - len(kept):,} of {len(trees):,} sentences, which have over {limit} tokens")
        if options.gold_tags or not kept:
            tags = iter([tree.tags for tree in kept])
        else:
            sentences, given = tagging.inputs(kept, _fit_pretrained(kept, options)[1]), [tree.tags for tree in kept]
            tags = iter(tags_by_cross_validation(sentences, given, tagging.fitting(options), options.jobs))
        return [(tagging.Tagged(tree.words, next(tags)), tree) if len(tree.words) <= limit else None for tree in trees]

    @hookimpl
    def init_state(self, examples: Sequence[Example], options: Options) -> Prepared:
        sentences, trees = [x for x, _ in examples], [y for _, y in examples]
        pretrained, vectors = _fit_pretrained(trees, options)
        tagger = splitter = None
        if not options.gold_tags:
            tagger = tagging.fitting(options)(
                tagging.inputs(trees, vectors), [tree.tags for tree in trees], jobs=options.jobs
            )
            splitter = TextSplitter.fit((tree.words for tree in trees), options.tokenizer)
        grammar, as_before = Grammar.fit(trees), began_before(options, "0.2")
        min_count = min(1 + sum(len(tree.words) for tree in trees) // _WORDS_PER_COUNT, 10)
        boundaries, rows = Featuriser.fit(
            boundaries_of(sentences, vectors), templates=TEMPLATES, min_count=min_count, as_before=as_before
        )
        spans = PhraseFeatures(sorted({tag[:1] for sentence in sentences for tag in sentence.tags or ()}))
        spans.learn(sentences, [_scored_spans(grammar, tree) for tree in trees], min_count, keeps_order=as_before)
        state = Parsing(
            grammar=grammar,
            boundaries=boundaries,
            spans=spans,
            pretrained=pretrained,
            tagger=tagger,
            splitter=splitter,
            cleans=not options.keep_annotation,
            max_length=options.max_length,
        )
        batch, kinds = state.batch(examples, rows.nodes), state.kinds()
        if not as_before and not keeps_all_pairs(options.pairs, sum(kind.table.end for kind in kinds.values())):
            state.pairs = seen_pairs(kinds, batch, len(examples))
        return Prepared(state, batch)

    @hookimpl
    def default_c(self) -> float:
        return _COST

    @hookimpl
    def save_state(self, state: Parsing) -> dict[str, Any]:
        return {
            "grammar": state.grammar.save(),
            "boundaries": state.boundaries.save(),
            "spans": state.spans.save(),
            "pretrained": state.pretrained and state.pretrained.save(),
            "tagger": state.tagger and state.tagger.save(),
            "splitter": state.splitter and state.splitter.save(),
            "cleans": state.cleans,
            "pairs": state.pairs,
        }

    @hookimpl
    def load_state(self, saved: dict[str, Any], options: Options) -> Parsing:
        saved = upgrade.state(saved)
        check_types(saved, cleans=bool)
        tags_itself = not options.gold_tags and saved["tagger"] is not None
        return Parsing(
            grammar=Grammar.load(saved["grammar"]),
            boundaries=Featuriser.load(saved["boundaries"]),
            spans=PhraseFeatures.load(saved["spans"]),
            pretrained=Pretrained.load(saved["pretrained"], options.encoder),
            tagger=InnerTagger.load(saved["tagger"]) if tags_itself else None,
            splitter=TextSplitter.load(saved["splitter"], options.tokenizer) if tags_itself else None,
            cleans=saved["cleans"],
            max_length=options.max_length,
            pairs=saved.get("pairs"),
        )

    @hookimpl
    def loss(self, state: Parsing, y: Any, y_hat: Any) -> float:
        return bracket_loss(self.as_tree(y), self.as_tree(y_hat))

    @hookimpl
    def weight_layout(self, state: Parsing) -> Layout:
        return state.layout

    @hookimpl
    def parts_batch(self, state: Parsing, examples: Sequence[Example], prepared: PartsBatch | None) -> PartsBatch:
        return state.batch(examples) if prepared is None else prepared

    @hookimpl
    def decode_batch(self, state: Parsing, block: Block) -> Found:
        return state.predictions(block)

    @hookimpl
    def oracle_batch(self, state: Parsing, block: Block) -> Found:
        return state.search(block, adds_loss=True)

    @hookimpl
    def write_predictions(self, xs: Sequence[Any], predictions: Sequence[Tree], options: Options) -> Iterator[str]:
        for x, tree in zip(xs, predictions, strict=True):
            yield self.render(tree, x, options)

    @hookimpl
    def samples(self) -> list[tuple[str, dict[str, Any]]]:
        return [(_SAMPLE, {})]

    @hookimpl
    def describe(self, state: Parsing) -> dict[str, Any]:
        return {"labels": state.grammar.labels.names, "tags": state.grammar.tags.names}


def _fit_pretrained(trees: Sequence[Tree], options: Options) -> tuple[Pretrained | None, Sequence[Array | None]]:
    if options.encoder is None and options.vectors is None:
        return None, [None] * len(trees)
    sentences = [list(tree.words) for tree in trees]
    return Pretrained.fit(sentences, options.encoder, options.vectors, as_before=began_before(options, "0.2"))


def _scored_spans(grammar: Grammar, tree: Tree) -> Array:
    """[(start, end), span] of the phrases, and of the helpers, each of which begins at a middle child."""
    nodes = list(grammar.nodes(tree))
    spans = [(start, end) for start, end, chain, _ in nodes if chain != BARE_WORD]
    for start, end, _, parent in nodes:
        if parent != NO_PARENT and nodes[parent][0] < start and end < nodes[parent][1]:
            spans.append((start, nodes[parent][1]))
    return np.array(spans).T
