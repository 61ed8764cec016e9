"""The hooks of `dependencies`."""

from __future__ import annotations

import itertools
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from svmstruct import Html, InputError, Layout, Option, Options, PartsBatch, Scorer, hookimpl
from svmstruct.blocks import Array, Example
from svmstruct_dependencies import eisner, files
from svmstruct_dependencies.arcs import Arcs
from svmstruct_dependencies.drawing import LEGEND, draw_parses
from svmstruct_dependencies.labels import fit_labeller, labels_of
from svmstruct_dependencies.parses import LONGEST, Parse, Tagged
from svmstruct_dependencies.scores import ParseScorer
from svmstruct_dependencies.tagging import Tagging, tagged_for_training
from svmstruct_pretrained import OPTIONS as PRETRAINED_OPTIONS
from svmstruct_tagger import InnerTagger
from svmstruct_words import FEATURE_OPTIONS, Cutting, Sentence, is_tree

log = logging.getLogger("svmstruct")
_COST = 0.012
_TAGGED_AT_ONCE = 256
_SAMPLE = [("a", "DET", 2, "det"), ("cat", "NOUN", 3, "nsubj"), ("naps", "VERB", 0, "root")]


class Stages(NamedTuple):
    """The state. Only `arcs` has weights in w; the tagger and the labeller are small models of their own."""

    cutting: Cutting
    tagging: Tagging
    arcs: Arcs
    labeller: InnerTagger


class Dependencies:
    """Labelled dependency trees for plain text or CoNLL-U, with its own tagger.

    x is a string, a list of words, or with `gold_tags` a list of (word, UPOS) or (word, UPOS, XPOS).
    y is a `Parse`, or in training also (heads, labels, tags).
    """

    @hookimpl
    def add_options(self) -> list[Option]:
        return [
            Option("gold_tags", bool, False, "take the tags from the input, instead of predicting them", stage="both"),
            Option(
                "format", choices=("conllu", "text"), stage="both", help="the input (default: detected)", scope="file"
            ),
            *(option for option in FEATURE_OPTIONS if option.name == "tokenizer"),
            *PRETRAINED_OPTIONS,
        ]

    @hookimpl
    def read_examples(self, path: str, options: Options, state: Stages | None) -> Iterator[Example]:
        examples = files.read_examples(path, options, state and state.cutting)
        if state is None:
            yield from examples
            return
        at_once = _TAGGED_AT_ONCE if os.path.isfile(path) else 1  # on a pipe, nothing may wait for the next sentence
        while batch := list(itertools.islice(examples, at_once)):
            yield from _tagged(state, batch)

    @hookimpl
    def convert_examples(self, state: Stages | None, examples: Sequence[Example], options: Options) -> list[Example]:
        cutting = Cutting(given=options.tokenizer) if state is None else state.cutting
        sentences = [cutting.sentence(x) for x, _ in examples]
        ys = [y if y is None else Parse.of(y, len(x)) for x, (_, y) in zip(sentences, examples, strict=True)]
        converted = list(zip(sentences, ys, strict=True))
        return converted if state is None else _tagged(state, converted)

    @hookimpl
    def prepare_examples(self, examples: Sequence[Example], options: Options) -> list[Example | None]:
        flaws = [_flaw(y) for _, y in examples]
        for flaw in filter(None, dict.fromkeys(flaws)):
            line = examples[flaws.index(flaw)][0].line
            first = "" if line is None else f" (the first is at line {line})"
            log.warning(f"left out {flaws.count(flaw):,} of {len(flaws):,} sentences, which {flaw}{first}")
        kept = [example for example, flaw in zip(examples, flaws, strict=True) if not flaw]
        tagged = iter(tagged_for_training(kept, options) if kept else ())
        return [
            None if flaw else (next(tagged), y._replace(heads=eisner.made_projective(y.heads)))
            for (_, y), flaw in zip(examples, flaws, strict=True)
        ]

    @hookimpl
    def init_state(self, examples: Sequence[Example], options: Options) -> Stages:
        sentences, parses = [x for x, _ in examples], [y for _, y in examples]
        cutting = Cutting.fit([Sentence(x.words) for x in sentences], options.tokenizer, dash_ratio=1)
        cutting.unit = "sentence"
        labeller = fit_labeller(sentences, parses, seed=options.seed, jobs=options.jobs)
        return Stages(cutting, Tagging.fit(sentences, options), Arcs.fit(sentences, parses), labeller)

    @hookimpl
    def default_c(self) -> float:
        return _COST

    @hookimpl
    def save_state(self, state: Stages) -> dict[str, Any]:
        return {name: stage.save() for name, stage in state._asdict().items()}

    @hookimpl
    def load_state(self, saved: dict[str, Any], options: Options) -> Stages:
        return Stages(
            cutting=Cutting.load(saved["cutting"], options.tokenizer),
            tagging=Tagging.load(saved["tagging"], options),
            arcs=Arcs.load(saved["arcs"]),
            labeller=InnerTagger.load(saved["labeller"]),
        )

    @hookimpl
    def loss(self, y: Parse, y_hat: Parse) -> float:
        return sum(head != guess for head, guess in zip(y.heads, y_hat.heads, strict=True))

    @hookimpl
    def oracle_batch(self) -> None:
        """The costs of the arcs add up to the loss, so the lattice can search."""

    @hookimpl
    def weight_layout(self, state: Stages) -> Layout:
        return state.arcs.layout

    @hookimpl
    def parts_batch(self, state: Stages, examples: Sequence[Example]) -> PartsBatch:
        parses = [y for _, y in examples]
        return state.arcs.batch([x for x, _ in examples], None if None in parses else parses)

    @hookimpl
    def arcs(self, state: Stages, x: Tagged) -> Any:
        return eisner.trees(state.arcs.classes_of(x), len(state.arcs.classes))

    @hookimpl
    def from_chosen(self, state: Stages, x: Tagged, chosen: Mapping[str, Array]) -> Parse:
        heads = tuple(chosen["arc"].reshape(len(x) + 1, len(x)).argmax(axis=0).tolist())
        return Parse(heads, labels_of(state.labeller, x, heads), tuple(x.columns[0]), tuple(x.words))

    @hookimpl
    def write_predictions(
        self, xs: Sequence[Tagged], predictions: Sequence[Parse], first: int, options: Options, marginals: Any
    ) -> Iterator[str]:
        for number, (x, parse) in enumerate(zip(xs, predictions, strict=True), first + 1):
            confidences = None
            if options.probabilities:
                confidences = marginals(x)["arc"].reshape(len(x) + 1, len(x))[parse.heads, range(len(x))].clip(0, 1)
            yield files.as_conllu(x, parse, number, confidences)

    @hookimpl
    def read_predictions(self, gold: str, predicted: str) -> tuple[None, Iterable[Any]]:
        return None, files.read_predictions(gold, predicted)

    @hookimpl
    def scorer(self) -> Scorer:
        return ParseScorer()

    @hookimpl
    def draw(self, x: Tagged, y: Parse | None, y_hat: Parse) -> Html:
        return draw_parses(x.words, y, y_hat)

    @hookimpl
    def part_name(self, x: Tagged, kind: str, part: int) -> str:
        if kind == "run":
            return "the order of siblings"
        head, word = divmod(part, len(x))
        name = f"word {word + 1}: {x.words[word]}"
        if kind != "arc":
            return name
        return f"{name}, below word {head}: {x.words[head - 1]}" if head else f"{name}, as the root"

    @hookimpl
    def legend(self) -> str:
        return LEGEND

    @hookimpl
    def describe(self, state: Stages) -> dict[str, Any]:
        return {"labels": sorted({"root", *state.labeller.tags}), "tags": sorted(state.arcs.classes.names)}

    @hookimpl
    def samples(self) -> list[tuple[str, dict[str, Any]]]:
        lines = [
            f"{n}\t{word}\t_\t{tag}\t_\t_\t{head}\t{label}\t_\t_\n"
            for n, (word, tag, head, label) in enumerate(_SAMPLE, 1)
        ]
        return [(30 * ("".join(lines) + "\n"), {})]


def _flaw(y: Parse) -> str | None:
    if len(y.heads) > LONGEST:
        return f"have over {LONGEST} words"
    return None if is_tree(y.heads) else "have several roots or a cycle"


def _tagged(state: Stages, examples: Sequence[Example]) -> list[Example]:
    for x, _ in examples:
        if not 0 < len(x) <= LONGEST:
            raise InputError(f"a sentence must have from 1 to {LONGEST} words, and this has {len(x):,}", line=x.line)
    found = iter(state.tagging.tagged([x for x, _ in examples if not isinstance(x, Tagged)]))
    return [(x if isinstance(x, Tagged) else next(found), y) for x, y in examples]
