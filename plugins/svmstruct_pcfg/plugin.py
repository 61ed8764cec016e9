"""The hooks of `pcfg`."""

from __future__ import annotations

import dataclasses
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from svmstruct import (
    Block,
    Found,
    InputError,
    Layout,
    Learner,
    Option,
    Options,
    PartsBatch,
    Prepared,
    UsageError,
    hookimpl,
)
from svmstruct.blocks import (
    K_BEST_OPTION,
    PAIRS_OPTION,
    Array,
    Example,
    PairTable,
    began_before,
    bounded,
    check_types,
    keeps_all_pairs,
    seen_pairs,
)
from svmstruct_pcfg import upgrade
from svmstruct_pcfg.features.lexicon import Lexicon
from svmstruct_pcfg.features.spans import BracketFeatures
from svmstruct_pcfg.files.annotation import bare_tag
from svmstruct_pcfg.files.output import probability_line, score_line
from svmstruct_pcfg.files.plain_text import TextSplitter
from svmstruct_pcfg.files.treebank import as_tree
from svmstruct_pcfg.grammar import Grammar
from svmstruct_pcfg.losses import LOSSES, tree_loss
from svmstruct_pcfg.mle import MLE
from svmstruct_pcfg.probabilities import BracketChances
from svmstruct_pcfg.state import MAX_LENGTH, PcfgState
from svmstruct_pcfg.tree_plugin import TreePlugin
from svmstruct_pcfg.trees import Tree

log = logging.getLogger("svmstruct")
# The default model needs the longer sentences to match maximum likelihood. The others are too slow on them.
DEFAULT_TRAINING_LENGTH, SHORTER_TRAINING_LENGTH = 30, 20
LONGEST_FOR_F1 = 15
_SAMPLE = 10 * (
    "(S (NP (D a) (N cat)) (VP (V sees) (NP (NP (N mice)) (PP (P in) (NP (N grass))))))\n"
    "(S (NP (N mice)) (VP (V eat) (NP (N seeds)) (PP (P in) (NP (D a) (N barn)))))\n"
)


class Pcfg(TreePlugin):
    """Constituency parsing with the rules of a treebank.

    x is a `Sentence`, a list of (word, tag) pairs, or a string of word/TAG tokens or, with `lexical`, of words.
    y is a `Tree`, or in training also a bracketed string.
    """

    @hookimpl
    def add_options(self) -> list[Option]:
        return [
            Option(
                "max_length",
                bounded(int, 1, MAX_LENGTH),
                stage="both",
                scope="stopping",  # a checkpoint knows the sentences themselves, whichever limit chose them
                metavar="N",
                help="most tokens per sentence, in training and afterwards "
                f"(default: train on up to {DEFAULT_TRAINING_LENGTH}, or {SHORTER_TRAINING_LENGTH} with slower "
                f"options; parse up to {MAX_LENGTH})",
            ),
            Option(
                "loss",
                choices=LOSSES,
                help=f"Δ: 1 − F1, the count of wrong and missed brackets, or 0/1 (default: f1 for sentences of up to "
                f"{LONGEST_FOR_F1} tokens, else brackets)",
            ),
            Option("features", str, "rules", "Ψ: the rules, or also features of labelled spans", ("rules", "spans")),
            Option("lexical", bool, False, "add rules from tags to words, so that plain words can be parsed"),
            *self.tree_options(),
            PAIRS_OPTION,
            dataclasses.replace(K_BEST_OPTION, help="write the K best trees"),
        ]

    @hookimpl
    def learners(self) -> list[Learner]:
        return [MLE]

    @hookimpl
    def read_examples(self, path: str, options: Options, state: Any) -> Iterable[Example]:
        return super().read_examples(path, upgrade.training_options(options), state)

    @hookimpl
    def prepare_examples(self, examples: Sequence[Example], options: Options) -> list[Example | None]:
        options = upgrade.training_options(options)
        limit = options.max_length or _default_training_length(options)
        trees = [as_tree(y) for _, y in examples]
        kept: list[Example | None] = [(tree.sentence, tree) if len(tree.words) <= limit else None for tree in trees]
        if left_out := kept.count(None):
            advice = "" if options.max_length else "; --max-length changes that"
            log.info(f"left out {left_out:,} of {len(kept):,} sentences, which have more than {limit} tokens{advice}")
        return kept

    @hookimpl
    def init_state(self, examples: Sequence[Example], options: Options) -> Prepared:
        trees: list[Tree] = [y for _, y in examples]
        grammar = Grammar.fit(trees)
        words = [word for tree in trees for word in tree.words] if options.lexical else []
        lexicon = Lexicon.fit(words)
        terminals = np.array([lexicon.terminal(word) for word in words], np.int64)
        tags = grammar.tags.numbers(tag for tree in trees for tag in tree.tags)[: len(words)]
        table = PairTable.of_pairs(len(grammar.rules), len(lexicon), len(grammar.tags), terminals, tags)
        spans = None
        if options.features == "spans":
            spans = BracketFeatures(sees_tags=not options.lexical)
            sentences = [tree.sentence for tree in trees]
            spans.learn(sentences, list(map(_phrase_spans, trees)), 1, keeps_order=began_before(options, "0.2"))
        ((root, _),) = Counter((tree.brackets[0].label, tree.root_spelling) for tree in trees).most_common(1)
        loss = options.loss or _default_loss(trees, options)
        # Trees that were given in Python may have kept their morphology.
        has_bare_tags = all(bare_tag(tag) == tag for tag in grammar.tags.names)
        splitter = None
        if options.lexical:
            splitter = TextSplitter.fit((tree.words for tree in trees), options.get("tokenizer"))
        state = PcfgState(
            grammar=grammar,
            lexicon=lexicon if options.lexical else None,
            words=table,
            spans=spans,
            loss=loss,
            root=root,
            max_length=options.max_length,
            cleans=has_bare_tags and not upgrade.training_options(options).keep_annotation,
            splitter=splitter,
            has_first_defaults=upgrade.has_first_defaults(options),
        )
        batch, kinds = state.batch(examples), state.kinds()
        if not keeps_all_pairs(options.pairs, kinds["span"].table.end if spans else 0):
            state.pairs = seen_pairs(kinds, batch, len(examples))
        return Prepared(state, batch)

    @hookimpl
    def save_state(self, state: PcfgState) -> dict[str, Any]:
        return {
            "grammar": state.grammar.save(),
            "lexicon": None if state.lexicon is None else state.lexicon.names,
            "words": state.words.save(),
            "spans": None if state.spans is None else state.spans.save(),
            "loss": state.loss,
            "root": state.root,
            "cleans": state.cleans,
            "splitter": state.splitter and state.splitter.save(),
            "pairs": state.pairs,
        }

    @hookimpl
    def load_state(self, saved: dict[str, Any], options: Options) -> PcfgState:
        check_types(saved, lexicon=list[str] | None, root=tuple[str, str])
        saved = upgrade.state(saved)
        check_types(saved, cleans=bool)
        grammar = Grammar.load(saved["grammar"])
        lexicon = None if saved["lexicon"] is None else Lexicon(saved["lexicon"])
        words = PairTable.load(saved["words"], len(grammar.rules), len(lexicon or ()), len(grammar.tags))
        if not len(words.starts) or saved["loss"] not in LOSSES:
            raise InputError("its lexical rules or its loss are unknown")
        spans = None if saved["spans"] is None else BracketFeatures(**saved["spans"])
        limit = None if options.max_length is None else bounded(int, 1, MAX_LENGTH)(options.max_length)
        return PcfgState(
            grammar=grammar,
            lexicon=lexicon,
            words=words,
            spans=spans,
            loss=saved["loss"],
            root=saved["root"],
            max_length=limit,
            cleans=saved["cleans"],
            splitter=None if lexicon is None else TextSplitter.load(saved["splitter"], options.get("tokenizer")),
            pairs=saved.get("pairs"),
        )

    @hookimpl
    def default_c(self, state: PcfgState) -> float:
        if state.spans is not None:
            return 0.03
        return 4.0 if state.loss == "brackets" and state.lexicon is None and not state.has_first_defaults else 1.0

    @hookimpl
    def samples(self) -> list[tuple[str, dict[str, Any]]]:
        return [(_SAMPLE, {}), (_SAMPLE, {"features": "spans", "lexical": True}), (_SAMPLE, {"loss": "brackets"})]

    @hookimpl
    def describe(self, state: PcfgState) -> dict[str, Any]:
        grammar = state.grammar
        labels = grammar.names[len(grammar.tags) : grammar.phrases]
        return {"labels": labels, "tags": grammar.tags.names, "rules": len(grammar.rules), "loss": state.loss}

    @hookimpl
    def loss(self, state: PcfgState, y: Any, y_hat: Any) -> float:
        return tree_loss(state.loss, as_tree(y), as_tree(y_hat))

    @hookimpl
    def weight_layout(self, state: PcfgState) -> Layout:
        return state.layout

    @hookimpl
    def parts_batch(self, state: PcfgState, examples: Sequence[Example], prepared: PartsBatch | None) -> PartsBatch:
        return state.batch(examples) if prepared is None else prepared

    @hookimpl
    def decode_batch(self, state: PcfgState, block: Block) -> Found:
        return state.best(block)

    @hookimpl
    def oracle_batch(self, state: PcfgState, block: Block, power: float | None) -> Found:
        return state.most_violated(block, power)

    @hookimpl
    def k_best_batch(self, state: PcfgState, block: Block, k: int) -> list[list[Tree]]:
        return state.k_best(block, k)

    @hookimpl
    def marginals_batch(self, state: PcfgState, block: Block) -> tuple[Array, dict[str, Array]]:
        log_z, tables = state.marginals(block)
        return log_z, {kind: tables[kind] for kind in block.scores}

    @hookimpl
    def marginals(self, state: PcfgState, w: Array, x: Any) -> dict[Any, float]:
        return BracketChances(state, w, x).brackets()

    @hookimpl
    def predict_by_marginals(self, state: PcfgState, w: Array, x: Any) -> Tree:
        return BracketChances(state, w, x).fewest_wrong_brackets()

    @hookimpl
    def write_predictions(
        self, state: PcfgState, w: Array | None, xs: Sequence[Any], predictions: Sequence[Tree], options: Options
    ) -> Iterator[str]:
        for x, best in zip(xs, predictions, strict=True):
            if not options.k_best and not options.probabilities:
                yield self.render(best, x, options)
            elif options.get("output", "trees") != "trees":
                raise UsageError("--k-best and --probabilities need --output trees")
            elif w is None:
                raise UsageError("with a psi of your own, --k-best and --probabilities need your own write_predictions")
            elif options.k_best:
                (block,) = state.layout.blocks(w, state.batch([(x, None)]), 1)
                (trees,) = state.k_best(block, options.k_best)
                yield _with_figures(state, w, x, trees, options.probabilities) + "\n"
            else:
                yield _with_figures(state, w, x, [best], as_probabilities=True)


def _with_figures(state: PcfgState, w: Array, x: Any, trees: Sequence[Tree], as_probabilities: bool) -> str:
    """A line per tree: its score, or its probability and after it that of each bracket below the root."""
    blocks = state.layout.blocks(w, state.batch([(x, tree) for tree in trees]), len(trees))
    scores = np.concatenate([block.gold_scores() for block in blocks])
    if not as_probabilities:
        return "".join(score_line(tree, x, score) for tree, score in zip(trees, scores, strict=True))
    posterior = BracketChances(state, w, x)
    brackets = posterior.brackets()
    lines = []
    for score, tree in zip(scores, trees, strict=True):
        probability = np.exp(min(score - posterior.log_z, 0)) if tree.parsed else 0.0
        lines.append(probability_line(tree, x, probability, brackets))
    return "".join(lines)


def _phrase_spans(tree: Tree) -> Array:
    """[start or end, span] of the brackets below the root."""
    return np.array([(bracket.start, bracket.end) for bracket in tree.brackets[1:]], np.int64).reshape(-1, 2).T


def _default_training_length(options: Options) -> int:
    if options.learner == "mle":
        return MAX_LENGTH
    has_plain_search = options.learner == "svm" and options.rescaling == "margin" and not options.hard_margin
    has_plain_model = options.loss in (None, "brackets") and options.features == "rules" and not options.lexical
    return DEFAULT_TRAINING_LENGTH if has_plain_search and has_plain_model else SHORTER_TRAINING_LENGTH


def _default_loss(trees: Sequence[Tree], options: Options) -> str:
    longest = max(len(tree.words) for tree in trees)
    if options.learner != "svm" or longest <= LONGEST_FOR_F1:
        return "f1"
    log.info(f"using --loss brackets, since the exact search for F1 is slow on sentences of {longest} tokens")
    return "brackets"
