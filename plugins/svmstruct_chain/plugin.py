"""The hooks of `chain`."""

from __future__ import annotations

import dataclasses
import functools
import itertools
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from svmstruct import (
    Block,
    Found,
    Html,
    InputError,
    Layout,
    Model,
    Option,
    Options,
    PartsBatch,
    Prepared,
    Scorer,
    UsageError,
    hookimpl,
)
from svmstruct.blocks import (
    K_BEST_OPTION,
    PAIRS_OPTION,
    SCALING_OPTIONS,
    Array,
    Example,
    LabelScorer,
    NamedFeatures,
    Sample,
    SparseRows,
    TextFile,
    bounded,
    guess_format,
    inputs_and_outputs,
    line_up,
    spelling_of,
    warn_of_lookalikes,
)
from svmstruct_chain import probabilities
from svmstruct_chain.answers import Answer, answers, read_best_tags
from svmstruct_chain.at_most_once import AtMostOnce
from svmstruct_chain.chains import MAX_ARCS, Chains, Tags, line_up_tokens
from svmstruct_chain.crfsuite import NamedTokens, as_crfsuite, is_crfsuite, read_crfsuite
from svmstruct_chain.drawing import LEGEND, draw_tags
from svmstruct_chain.inputs import (
    Observed,
    Observer,
    Vectors,
    as_qids,
    pin,
    read_sequences,
    typical_squared_length,
    unpinned,
)
from svmstruct_chain.losses import TagLoss
from svmstruct_chain.partly_known import KnownTokensScorer, PartlyKnown, filled_in
from svmstruct_chain.samples import sequences
from svmstruct_chain.tables import Shape, Tables
from svmstruct_chain.tagset import MAX_TAGS, TagSet
from svmstruct_kernels import OPTIONS as KERNEL_OPTIONS, KernelMap, has_kernel

log = logging.getLogger("svmstruct")
_BEAM = bounded(int, 0, 1_000_000)
MAX_ORDER = 8
EXACT_ARCS = 500_000
DEFAULT_BEAM = 12


class Chain:
    """A tag for every token of a sequence of feature vectors.

    x has one vector per token: SparseRows, a numpy or scipy matrix, or a list of mappings of named features.
    y is a sequence of tags, each a string or a number; predictions are tuples.
    """

    @hookimpl
    def add_options(self) -> list[Option]:
        return [
            Option("order", bounded(int, 0, MAX_ORDER), 1, "how many tags each tag looks back on", metavar="N"),
            Option("loss", str, "hamming", "Δ: the number of wrong tags, or 0/1", ("hamming", "zero-one")),
            Option("boundary", bool, True, "weights for starting and ending with each tag"),
            PAIRS_OPTION,
            Option(
                "beam",
                _BEAM,
                stage="both",
                metavar="N",
                help="search only the N most promising tags per token, which is inexact, or all for 0 "
                f"(default: all, unless that takes more than {EXACT_ARCS:,} steps per token)",
            ),
            dataclasses.replace(K_BEST_OPTION, help="write the K best taggings"),
            Option(
                "pin", bool, False, "keep the input's tags, and predict only those given as _ or ?", stage="classify"
            ),
            Option("unknown_tag", metavar="TAG", help="training tokens with this tag are unlabelled"),
            *self.input_options(),
        ]

    # What a plugin on top of this one overrides.

    def input_options(self) -> list[Option]:
        """The options for reading inputs and making their features."""
        return [
            Option(
                "edge_features", bool, False, "let each feature also meet the pair of the previous tag and this one"
            ),
            Option("format", choices=("svmlight", "crfsuite"), stage="both", help="the input format", scope="file"),
            *SCALING_OPTIONS,
            *KERNEL_OPTIONS,
        ]

    def read(self, path: str, options: Options, state: Chains | None) -> Iterator[Example]:
        """The examples of a file. `state` is None in training."""
        return _read_file(path, state, options)

    def fit_tags(self, ys: Sequence[Any], options: Options) -> TagSet:
        """The tags to search over, from the training outputs."""
        unknown = options.get("unknown_tag")
        return TagSet.of(ys if unknown is None else ([tag for tag in y if str(tag) != unknown] for y in ys))

    def load_tags(self, saved: dict[str, Any]) -> TagSet:
        """The inverse of `TagSet.save`."""
        return TagSet.load(saved["names"])

    def fit_observer(self, examples: Sequence[Example], tags: TagSet, options: Options) -> tuple[Observer, Observed]:
        """What turns inputs into features, and the features of the training inputs."""
        return Vectors.fit(inputs_and_outputs(examples)[0], options)

    def choose_order(self, observer: Observer, options: Options) -> int:
        """How many tags each tag looks back on."""
        return int(options.order)

    def listed_pairs(self, observer: Observer) -> tuple[Array, Array] | None:
        """For a first-order chain with just these weights: rows of (feature, tag), and of (previous tag, tag)."""
        return None

    def load_observer(self, saved: dict[str, Any], tags: TagSet, options: Options) -> Observer:
        """The inverse of `Observer.save`."""
        return Vectors.load(saved, options)

    def new_loss(self, tags: TagSet, options: Options) -> TagLoss:
        """Δ, both for training and for a loaded model."""
        return TagLoss(options.loss)

    def single_tags(self, tags: TagSet, options: Options) -> list[list[int]]:
        """Groups of tags, by their numbers. A prediction has at most one token with a tag of each group."""
        return []

    def render(self, state: Chains, x: Any, answer: Answer, options: Options) -> str:
        """The text that `classify` writes for one tagging of x."""
        comment = f"# {answer.comment}\n" if answer.comment else ""
        lines = "".join(f"{tag}{note}\n" for tag, note in zip(answer.tags, answer.columns(), strict=True))
        return comment + lines + ("\n" if isinstance(x, NamedTokens) else "")

    # The hooks.

    @hookimpl
    def read_examples(self, path: str, options: Options, state: Chains | None) -> Iterator[Example]:
        examples = self.read(path, options, state)
        if state is None:
            return examples
        if not all(isinstance(tag, str) for tag in state.tags.names):  # trained from Python, on numbers
            examples = ((x, _known_tags(state, y)) for x, y in examples)
        return itertools.starmap(pin, examples) if options.pin else examples

    @hookimpl
    def convert_examples(self, state: Chains | None, examples: Sequence[Example]) -> list[Example] | None:
        return None if state is None else [(x, _known_tags(state, y)) for x, y in examples]

    @hookimpl
    def fits_on_sample(self, options: Options) -> bool:
        return type(self) is Chain and options.unknown_tag is None and not has_kernel(options)

    @hookimpl
    def init_state(self, examples: Sequence[Example], options: Options) -> Prepared:
        for number, (_, y) in enumerate(examples, 1):
            if not hasattr(y, "__len__") or not len(y):
                raise InputError(f"sequence {number} needs a sequence of at least one tag")
        if options.get("edge_features") and not options.order:
            raise UsageError("--edge-features looks at the previous tag, so it does not go with --order 0")
        _, ys = inputs_and_outputs(examples)
        tags = self.fit_tags(ys, options)
        warn_of_lookalikes(tags.written(), "tags")
        loss, known = self.new_loss(tags, options), None
        if partly_known := _partly_known(tags, loss, options):
            ys, known = _fill_in(partly_known, ys, options)
            examples = [(x, y) for (x, _), y in zip(examples, ys, strict=True)]
        observer, observed = self.fit_observer(examples, tags, options)
        starts, golds = line_up_tokens(tags, [observer.tokens(x) for x, _ in examples], ys, observed)
        if (pairs := self.listed_pairs(observer)) is None:
            shape = Shape(len(tags), self.choose_order(observer, options), options.boundary, *observer.sizes)
            tables = Tables.fit(shape, options.pairs, observed.features, observed.edges, starts, golds)
            if isinstance(examples, Sample) and not tables.have_all_pairs:
                fit = functools.partial(_tables_of, shape, options.pairs, tags, observer)
                tables = functools.reduce(Tables.united, examples.survey(fit))
        else:
            shape = Shape(len(tags), order=1, boundary=False, features=observer.sizes[0], edge_features=0)
            tables = Tables.of_pairs(shape, *pairs)
        state = Chains(tags, shape, observer, tables, loss, _beam(shape, options), partly_known=partly_known)
        state.at_most_once = self._at_most_once(tags, options)
        if state.is_inexact and options.beam is None:
            log.info(f"exact search over {len(tags)} tags at order {shape.order} is slow; using --beam {state.beam}")
        if options.get("rescaling") == "slack" and options.loss != "zero-one":
            longest = max(map(len, ys))
            state.search.check_chart(longest, longest + 1, "slack rescaling on")
        state.token_norm = typical_squared_length(observer, observed.features)
        return Prepared(state, state.batch_of(observed, starts, golds, known))

    @hookimpl
    def inexact(self, state: Chains) -> bool:
        return state.is_inexact

    @hookimpl
    def default_c(self, state: Chains) -> float:
        """Errors are local, so what counts is the typical ‖x‖² of a token, not that of a sequence."""
        return 2 / (state.token_norm or 1.0)

    @hookimpl
    def summarise(self, state: Chains) -> dict[str, Any]:
        encoder = getattr(state.observer, "encoder", None)
        return {"kernel": encoder.description} if isinstance(encoder, KernelMap) else {}

    @hookimpl
    def amend_summary(self, state: Chains, summary: Mapping[str, Any]) -> dict[str, Any]:
        encoder = getattr(state.observer, "encoder", None)
        return encoder.corrections(summary) if isinstance(encoder, KernelMap) else {}

    @hookimpl
    def save_state(self, state: Chains, w: Array | None = None) -> dict[str, Any]:
        observer: Any = state.observer
        if w is not None and hasattr(observer, "with_only"):
            observer = observer.with_only(state.tables.emission.has_weights(w), state.tables.edge.has_weights(w))
        return {
            "tags": state.tags.save(),
            "order": state.shape.order,
            "boundary": state.shape.boundary,
            "observer": observer.save(),
            "tables": state.tables.save(),
        }

    @hookimpl
    def load_state(self, saved: dict[str, Any], options: Options) -> Chains:
        tags = self.load_tags(saved["tags"])
        if not 2 <= len(tags) <= MAX_TAGS:
            raise InputError("its number of tags is out of range")
        observer = self.load_observer(saved["observer"], tags, options)
        shape = Shape(len(tags), int(saved["order"]), bool(saved["boundary"]), *observer.sizes)
        tables = Tables.load(saved["tables"], shape)
        loss = self.new_loss(tags, options)
        partly_known = _partly_known(tags, loss, options)
        state = Chains(tags, shape, observer, tables, loss, _beam(shape, options), partly_known=partly_known)
        state.at_most_once = self._at_most_once(tags, options)
        return state

    def _at_most_once(self, tags: TagSet, options: Options) -> AtMostOnce | None:
        groups = self.single_tags(tags, options)
        return AtMostOnce(groups, len(tags)) if groups else None

    @hookimpl
    def samples(self) -> list[tuple[str, dict[str, Any]]]:
        return [
            (sequences(5000, 10), {"pairs": "all"}),
            (sequences(5000, 10), {"pairs": "seen"}),
            (sequences(20, 20), {}),
        ]

    @hookimpl
    def describe(self, state: Chains) -> dict[str, Any]:
        return {"labels": state.tags.names, "order": state.shape.order, "features": sum(state.observer.sizes)}

    @hookimpl
    def loss(self, state: Chains, y: Any, y_hat: Any) -> float:
        partly_known = getattr(state, "partly_known", None)  # the state of `read_predictions` has none
        return state.loss(y, y_hat) if partly_known is None else partly_known.loss(y, y_hat)

    @hookimpl
    def weight_layout(self, state: Chains) -> Layout:
        return state.layout

    @hookimpl
    def parts_batch(self, state: Chains, examples: Sequence[Example], prepared: PartsBatch | None) -> PartsBatch:
        return state.batch(examples) if prepared is None else prepared

    @hookimpl
    def decode_batch(self, state: Chains, block: Block) -> Found:
        return state.best(block)

    @hookimpl
    def oracle_batch(self, state: Chains, block: Block, power: float | None) -> Found | None:
        return None if power is None and state.loss_adds_up else state.most_violated(block, power)

    @hookimpl
    def k_best_batch(self, state: Chains, block: Block, k: int) -> list[list[Tags]]:
        return [[tags for tags, _ in ranked] for ranked in state.k_best(block, k)]

    @hookimpl
    def marginals_batch(self, state: Chains, block: Block) -> tuple[Array, dict[str, Array]]:
        return state.search.marginals(block, block.data)

    @hookimpl
    def hidden(self, state: Chains) -> str:
        return "nothing" if state.partly_known is None else "unknown"

    @hookimpl
    def marginals(self, state: Chains, w: Array, x: Any) -> probabilities.Marginals:
        return probabilities.Posterior(state, w, x).marginals()

    @hookimpl
    def predict_by_marginals(self, state: Chains, w: Array, x: Any) -> Tags:
        return probabilities.Posterior(state, w, x).most_right_tags()

    @hookimpl
    def write_predictions(
        self,
        state: Chains,
        w: Array | None,
        xs: Sequence[Any],
        predictions: Sequence[Tags],
        first: int,
        options: Options,
        with_inputs: bool = False,
    ) -> Iterator[str]:
        for number, (x, tags) in enumerate(zip(xs, predictions, strict=True), first):
            if with_inputs and isinstance(x, NamedTokens | SparseRows):
                yield as_crfsuite(x, tags) if isinstance(x, NamedTokens) else as_qids(x, tags, number + 1)
                continue
            for answer in answers(state, w, x, Answer(number, tags), options):
                yield self.render(state, unpinned(x), answer, options)

    @hookimpl
    def draw(self, state: Chains, x: Any, y: Any, y_hat: Tags, model: Model) -> Html:
        return draw_tags(getattr(unpinned(x), "words", range(1, len(y_hat) + 1)), y, y_hat)

    @hookimpl
    def part_name(self, x: Any, kind: str, part: int) -> str:
        if kind == "run":
            return "the order of the tags"
        words = getattr(unpinned(x), "words", ())
        return f"token {part + 1}: {words[part]}" if part < len(words) else f"token {part + 1}"

    @hookimpl
    def legend(self, model: Model) -> Html:
        return LEGEND

    @hookimpl
    def read_predictions(self, gold: str, predicted: str, options: Options) -> tuple[Any, Iterable[Any]]:
        ys = [y or () for _, y in _read_file(gold, None, options)]
        tags = list(itertools.chain.from_iterable(ys))
        spell = spelling_of(set(tags))
        has_spaces = any(" " in tag for tag in set(tags))
        guesses = map(spell, read_best_tags(predicted, "\t" if has_spaces else None))
        lined_up = [guess for _, guess in line_up(tags, guesses, predicted, "token")]
        warn_of_lookalikes(dict.fromkeys(tags + lined_up), "tags")
        flat = iter(lined_up)
        state = SimpleNamespace(tags=None, loss=TagLoss(options.loss))
        return state, ((None, y, tuple(itertools.islice(flat, len(y)))) for y in ys)

    @hookimpl
    def scorer(self, state: Chains) -> Scorer:
        return self.on_known_tokens(LabelScorer(state.tags, sequences=True), state)

    def on_known_tokens(self, scorer: Scorer, state: Chains) -> Scorer:
        """For a subclass's own scorer: leave out the tokens that have the model's --unknown-tag."""
        partly_known = getattr(state, "partly_known", None)
        return scorer if partly_known is None else KnownTokensScorer(scorer, partly_known.unknown_tag)


def _tables_of(
    shape: Shape, pairs: str | None, tags: TagSet, observer: Observer, examples: Sequence[Example]
) -> Tables:
    xs = [observer.tokens(x) for x, _ in examples]
    observed = observer.observe(xs)
    starts, golds = line_up_tokens(tags, xs, [y for _, y in examples], observed)
    return Tables.fit(shape, pairs, observed.features, observed.edges, starts, golds)


def _known_tags(state: Chains, y: Any) -> Any:
    return y if y is None else tuple(map(state.tags.as_known, y))


def _partly_known(tags: TagSet, loss: TagLoss, options: Options) -> PartlyKnown | None:
    unknown = options.get("unknown_tag")
    return None if unknown is None else PartlyKnown(unknown, tags, loss)


def _fill_in(partly_known: PartlyKnown, ys: Sequence[Any], options: Options) -> tuple[list[Any], Array]:
    if options.loss != "hamming":
        raise UsageError("--unknown-tag needs --loss hamming")
    sequences = [partly_known.of(y) for y in ys]
    unknown = sum(partly_known.is_unknown(tag) for y in ys for tag in y)
    if unknown:
        log.info(f"{unknown:,} of {sum(map(len, ys)):,} tags are unknown")
    else:
        log.warning("no token has the --unknown-tag %r", partly_known.unknown_tag)
    if misfits := sum(one.misfits for one in sequences):
        log.warning(f"{misfits:,} tags cannot follow those before them, and count as unknown too")
    return filled_in(sequences)


def _read_file(path: str, state: Chains | None, options: Options) -> Iterator[Example]:
    file = TextFile(path)
    tags = None if state is None else state.tags.names
    named_format = options.get("format")
    if options.was_given("format") or named_format == "crfsuite":
        has_names = named_format == "crfsuite"
    elif state is not None and _takes_names(state.observer):
        has_names = guess_format(file.head()) not in ("svmlight", "svmlight-qid")
    else:
        has_names = is_crfsuite(file.head())
    yield from read_crfsuite(file, tags) if has_names else read_sequences(file, tags)


def _takes_names(observer: Observer) -> bool:
    encoder: Any = getattr(observer, "encoder", None)
    while hasattr(encoder, "base"):  # scaling and kernels wrap the encoder that reads x
        encoder = encoder.base
    return isinstance(encoder, NamedFeatures)


def _beam(shape: Shape, options: Options) -> int:
    """The beam that was asked for; else 0 if exact search is quick, and otherwise one that keeps the search quick."""
    if options.beam is not None:
        return _BEAM(options.beam)
    tags_per_arc = max(shape.order, 1) + 1
    most_arcs = EXACT_ARCS if shape.order > 0 else MAX_ARCS
    if shape.tags**tags_per_arc <= most_arcs:
        return 0
    return min(DEFAULT_BEAM, int(EXACT_ARCS ** (1 / tags_per_arc)))
