"""What any plugin that predicts trees needs: reading, writing, drawing and scoring them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any

from svmstruct import Html, InputError, Option, Options, Scorer, UsageError, hookimpl
from svmstruct.blocks import Example, TextFile, line_up
from svmstruct_pcfg.drawing import as_drawing, as_svg
from svmstruct_pcfg.evalb import Evalb
from svmstruct_pcfg.files.annotation import as_written
from svmstruct_pcfg.files.output import read_best_trees
from svmstruct_pcfg.files.sentences import as_sentence, read_inputs
from svmstruct_pcfg.files.treebank import as_tree, read_treebank
from svmstruct_pcfg.trees import Tree
from svmstruct_words import FEATURE_OPTIONS


class TreePlugin:
    """A subclass declares `tree_options()` and `max_length`. Its state has `tags`, the known ones; `splitter`, which is
    None unless it takes plain words; `cleans`; and `length_limit`."""

    as_sentence = staticmethod(as_sentence)
    as_tree = staticmethod(as_tree)

    def tree_options(self) -> list[Option]:
        return [
            Option("keep_annotation", bool, False, "keep ID and CODE nodes, traces, morphology and lemmas in trees"),
            Option(
                "format",
                choices=("trees", "tagged", "text"),
                stage="both",
                help="the input (default: detected)",
                scope="file",
            ),
            *(option for option in FEATURE_OPTIONS if option.name == "tokenizer"),
            Option("output", str, "trees", "brackets, or a drawing", ("trees", "drawing", "svg"), "classify"),
        ]

    def render(self, tree: Tree, x: Any, options: Options) -> str:
        if options.get("output") == "drawing":
            return as_drawing(tree) + "\n"
        return (as_svg(tree) if options.get("output") == "svg" else as_written(tree, x)) + "\n"

    @hookimpl
    def read_examples(self, path: str, options: Options, state: Any) -> Iterable[Example]:
        if state is not None:
            given_format = options.format if options.was_given("format") else None
            return read_inputs(path, given_format, state.tags, state.splitter, state.cleans)
        if options.format not in (None, "trees"):
            raise UsageError(f"training needs trees, not --format {options.format}")
        return read_treebank(TextFile(path), not options.keep_annotation)

    @hookimpl
    def convert_examples(self, state: Any, examples: Sequence[Example]) -> list[Example]:
        """In training the trees have the sentences, so x may be anything."""
        return [
            (x if state is None else as_sentence(x, state.tags, state.splitter), None if y is None else as_tree(y))
            for x, y in examples
        ]

    @hookimpl
    def read_predictions(self, gold: str, predicted: str, options: Options) -> tuple[Any, Iterable[Any]]:
        def triples() -> Iterator[Any]:
            cleans = not options.keep_annotation
            gold_trees = (tree for _, tree in read_treebank(TextFile(gold), cleans))
            pairs = line_up(gold_trees, read_best_trees(predicted, cleans), predicted, "sentence")
            for number, (y, y_hat) in enumerate(pairs, 1):
                if y.words != y_hat.words:
                    ours, theirs = (" ".join(tree.words)[:60] for tree in (y_hat, y))
                    raise InputError(f"sentence {number} is {ours!r}, but in the gold file it is {theirs!r}", predicted)
                if not options.max_length or len(y.words) <= options.max_length:
                    yield None, y, y_hat

        return SimpleNamespace(loss=options.get("loss") or "f1"), triples()

    @hookimpl
    def draw(self, y: Any, y_hat: Tree) -> Html:
        gold = None if y is None else as_tree(y)
        drawings = (
            {"Predicted": as_svg(y_hat, gold)}
            if gold is None
            else {"Right": as_svg(gold, y_hat), "Predicted": as_svg(y_hat, gold)}
        )
        figures = (
            Html.tag("figure", Html.tag("figcaption", name), Html.tag("div", Html(svg), kind="scrolls"))
            for name, svg in drawings.items()
        )
        return Html.join([Html.tag("p", " ".join(y_hat.words)), Html.tag("div", *figures, kind="side-by-side")])

    @hookimpl
    def part_name(self, kind: str, part: int) -> str | None:
        if kind == "span":  # which are numbered by their end, and then by their start
            end = (1 + math.isqrt(1 + 8 * part)) // 2
            return f"words {part - end * (end - 1) // 2 + 1} to {end}"
        return {"word": f"word {part + 1}", "boundary": f"the gap before word {part + 1}"}.get(kind)

    @hookimpl
    def legend(self) -> str:
        return "A phrase or a tag in red is one that the other tree lacks."

    @hookimpl
    def scorer(self, state: Any) -> Scorer:
        return Evalb(getattr(state, "length_limit", None))  # the state of `read_predictions` has none
