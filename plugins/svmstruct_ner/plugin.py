"""The hooks of `ner`."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

from svmstruct import InputError, Option, Options, Scorer, UsageError, hookimpl
from svmstruct.blocks import TextFile, bounded, check_types
from svmstruct_chain import Answer, Chains, TagLoss, TagSet
from svmstruct_ner.entities import PAGE_HEAD, as_html, as_markup, locate
from svmstruct_ner.marked_text import is_marked, read_marked
from svmstruct_ner.records import as_json_lines, read_spans
from svmstruct_ner.schemes import SCHEMES, Scheme, detect
from svmstruct_ner.scores import EntityScorer
from svmstruct_ner.tagset import INNER_SCHEMES, EntityLoss, EntityTags
from svmstruct_tagger import Tagger

log = logging.getLogger("svmstruct")
_RECALL_WEIGHT = bounded(float, 0.1, 10)


class Ner(Tagger):
    """Named entities and chunks, from CoNLL files or plain text.

    x is as for `tagger`. y is a sequence of tags in the training data's scheme, and always a legal one.
    """

    def input_options(self) -> list[Option]:
        return [
            *super().input_options(),
            Option("scheme", choices=SCHEMES, help="how the data's tags mark entities (default: detected)"),
            Option("outside", metavar="TAG", help="the tag of tokens outside all entities (default: O or 0)"),
            Option("inner_scheme", str, "bioes", "the scheme to train in", tuple(INNER_SCHEMES)),
            Option(
                "recall_weight",
                _RECALL_WEIGHT,
                metavar="R",
                help="the cost of a missed entity's token, where other errors cost 1; above 1 favours recall",
            ),
            Option(
                "output",
                lambda name: "colour" if name == "color" else name,
                "tags",
                "the input with tags, entities as JSON Lines, marked-up text, the same in colour, or an HTML page",
                ("tags", "jsonl", "markup", "colour", "html"),
                "classify",
            ),
        ]

    def tags_for_scoring(self, ys: Sequence[Any], options: Options) -> EntityTags:
        scheme = detect(ys, options.scheme, options.outside)
        return EntityTags(scheme, options.inner_scheme, sorted({span.type for y in ys for span in scheme.spans(y)}))

    def fit_tags(self, ys: Sequence[Any], options: Options) -> TagSet:
        if options.was_given("recall_weight") and (options.learner != "svm" or options.loss != "hamming"):
            raise UsageError("--recall-weight is part of the SVM's loss of wrong tags, and has no effect here")
        tags = self.tags_for_scoring(ys, options)
        if not tags.types:
            raise InputError("there are no entities to learn from")
        if tags.scheme.name == "plain" and not any(str(tag) == tags.scheme.outside for y in ys for tag in y):
            raise InputError("no token is tagged O or 0; name the outside tag with --outside, or use --plugin tagger")
        if stray := sum(tags.scheme.count_strays(y) for y in ys):
            log.info(f"using --scheme {tags.scheme.name}; repaired {stray:,} stray tags")
        else:
            log.info(f"using --scheme {tags.scheme.name}")
        return tags

    def load_tags(self, saved: dict[str, Any]) -> TagSet:
        check_types(saved, scheme=tuple[str, str], types=list[str])
        return EntityTags(Scheme(*saved["scheme"]), saved["inner"], saved["types"])

    def new_loss(self, tags: TagSet, options: Options) -> TagLoss:
        # The searches count the loss in whole units, so the weight becomes a small fraction.
        recall_weight = Fraction(_RECALL_WEIGHT(options.recall_weight or 1)).limit_denominator(10)
        return EntityLoss(options.loss, tags, recall_weight)

    def render(self, state: Chains, x: Any, answer: Answer, options: Options) -> str:
        if options.output == "tags":
            return super().render(state, x, answer, options)
        text, found = locate(state, x, answer.tags, answer.posterior)
        figures = answer.figures or {}
        if options.output == "jsonl":
            return as_json_lines(x, text, found, answer.number, figures)
        if options.output in ("markup", "colour"):
            return as_markup(text, found, coloured=options.output == "colour")
        if answer.number == 0 and figures.get("rank", 1) == 1:
            return PAGE_HEAD + as_html(text, found)
        return as_html(text, found)

    def read_rendered(self, gold: str, predicted: TextFile, options: Options) -> Iterable[tuple[Any, Any, Any]]:
        head = predicted.head()
        are_records = not head or head[0].startswith('{"')
        if not are_records and not is_marked(head):
            return super().read_rendered(gold, predicted, options)
        if not head:
            log.warning("%s is empty; reading it as --output jsonl without any entity", predicted.path)
        examples = list(self.read(gold, options, None))
        sentences = [x for x, _ in examples]
        spans = read_spans(predicted, sentences) if are_records else read_marked(predicted, sentences)
        scheme = detect([y for _, y in examples], options.scheme, options.outside)
        return [(x, y, scheme.write(own, len(y))) for (x, y), own in zip(examples, spans, strict=True)]

    @hookimpl
    def scorer(self, state: Any) -> Scorer:
        return EntityScorer(state.tags)
