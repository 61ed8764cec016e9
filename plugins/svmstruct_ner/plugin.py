"""The hooks of `ner`."""

from __future__ import annotations

import functools
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any

from svmstruct import Html, InputError, Model, Option, Options, Scorer, UsageError, hookimpl
from svmstruct.blocks import Example, TextFile, began_before, bounded, check_types
from svmstruct_chain import Answer, Chains, TagLoss, TagSet
from svmstruct_ner import upgrade
from svmstruct_ner.detection import Finding, detect, tag_names
from svmstruct_ner.drawing import draw_entities, entity_legend
from svmstruct_ner.entities import PAGE_HEAD, as_html, as_markup, as_segments, locate
from svmstruct_ner.fields import Habits, as_json, once_types, type_list
from svmstruct_ner.marked_text import is_marked, read_marked
from svmstruct_ner.records import are_entity_records, as_json_lines, read_spans
from svmstruct_ner.schemes import SCHEMES, Scheme
from svmstruct_ner.scores import EntityScorer
from svmstruct_ner.tagset import INNER_SCHEMES, EntityLoss, EntityTags
from svmstruct_tagger import Tagger
from svmstruct_words import SpanTags, tagged_texts

log = logging.getLogger("svmstruct")
_RECALL_WEIGHT = bounded(float, 0.1, 10)
# More stray tags than both of these show a wrong scheme, rather than slips.
_FEW_STRAYS, _SMALL_SHARE = 3, 0.02
_NAMES_OF_OUTSIDE, _MOSTLY = ("_", "-", "none", "null", "other", "out", "outside"), 0.7
_SCHEME_SYNONYMS = {"bio": "iob2", "iobes": "bioes", "bmes": "bioes", "biluo": "bilou", "ioe": "ioe2"}


class Ner(Tagger):
    """Named entities and chunks, from CoNLL files, records or plain text.

    x is as for `tagger`. y is a sequence of tags in the training data's scheme, and always a legal one.
    A text may also come with its spans, as (start, end, type) in characters.
    """

    def input_options(self) -> list[Option]:
        return [
            *super().input_options(),
            Option(
                "scheme",
                lambda name: _SCHEME_SYNONYMS.get(name, name),
                choices=SCHEMES,
                help="how the data's tags mark entities (default: detected)",
            ),
            Option(
                "tag_names",
                tag_names,
                metavar="O,B-PER,…|FILE",
                help="where the tags are numbers, their names in order from 0",
            ),
            Option("repair_tags", bool, False, "go on, however many tags do not fit the scheme"),
            Option("outside", metavar="TAG", help="the tag of tokens outside all entities (default: O or 0)"),
            Option("inner_scheme", str, "bioes", "the scheme to train in", tuple(INNER_SCHEMES)),
            Option(
                "recall_weight",
                _RECALL_WEIGHT,
                metavar="R",
                help="the cost of a missed entity's token, where other errors cost 1; above 1 favours recall",
            ),
            Option(
                "once",
                type_list,
                stage="both",
                metavar="auto|TYPE,…|none",
                help="predict each of these types at most once in an example; auto takes those that hardly ever repeat",
                scope="stopping",  # it bears only on predictions
            ),
            Option(
                "output",
                lambda name: "colour" if name == "color" else name,
                "tags",
                "the input with tags, entities as JSON Lines, marked-up text, the same in colour, an HTML page, "
                "text with each entity joined into one word, or the texts of each type as JSON",
                ("tags", "jsonl", "markup", "colour", "html", "segmented", "fields"),
                "classify",
            ),
        ]

    def reader_settings(self, options: Options, state: Chains | None) -> dict[str, Any]:
        return super().reader_settings(options, state) | {"scheme": _scheme_for_spans(options, state)}

    def read(self, path: str, options: Options, state: Chains | None) -> Iterator[Example]:
        examples = super().read(path, options, state)
        if state is None or not isinstance(state.tags, EntityTags):
            return examples
        respelt = functools.cache(state.tags.respelt)
        return ((x, _respelt(y, respelt)) for x, y in examples)

    def tags_for_scoring(self, ys: Sequence[Any], options: Options) -> EntityTags:
        found = _detect(ys, options)
        if _has_many_strays(found) and not options.repair_tags:
            log.warning("%s, so the scores may not be those of real entities", _misfit(found))
        return _entity_tags(found, options)

    def fit_tags(self, ys: Sequence[Any], options: Options) -> TagSet:
        if options.was_given("recall_weight") and (options.learner != "svm" or options.loss != "hamming"):
            raise UsageError("--recall-weight is part of the SVM's loss of wrong tags, and has no effect here")
        found = _detect(ys, options)
        if _has_many_strays(found) and not options.repair_tags:
            raise InputError(
                f"{_misfit(found)}, so the scheme is wrong; name the right one with --scheme, "
                "or give --repair-tags to read the tags as conlleval does"
            )
        tags = _entity_tags(found, options)
        if not tags.types:
            raise InputError("there are no entities to learn from")
        if found.scheme.name == "plain" and options.scheme is None and found.inside == found.tags.total():
            _check_that_all_are_fields(found)
        repairs = f"; repaired {found.strays:,} stray tags" if found.strays else ""
        log.info(f"using --scheme {found.scheme.name}{repairs}")
        tags.single_types, tags.are_records = Habits.of(ys, found.scheme, options.get("unknown_tag"))
        if options.get("once") == "auto":
            log.info(f"using --once {','.join(tags.single_types) or 'none'}")
        elif tags.are_records and options.get("once") is None:
            log.info("the examples look like records, and are taken whole; --once auto keeps fields from repeating")
        return tags

    def has_records(self, tags: TagSet) -> bool:
        return isinstance(tags, EntityTags) and tags.are_records

    def single_tags(self, tags: TagSet, options: Options) -> list[list[int]]:
        if not isinstance(tags, EntityTags):
            return []
        types = once_types(options.get("once"), tags.types, tags.single_types)
        if types and options.get("decode") == "marginals":
            raise UsageError("--decode marginals cannot keep to --once; add --once none")
        return list(map(tags.openers, types))

    def load_tags(self, saved: dict[str, Any]) -> TagSet:
        saved = upgrade.tags(saved)
        check_types(saved, scheme=tuple, types=list[str], cover_all=bool, single_types=list[str] | None)
        scheme = Scheme.load(*saved["scheme"])
        check_types(scheme._asdict(), name=str, outside=str, names=tuple[str, ...], has_numbers=bool)
        check_types(scheme.spelling._asdict(), joiner=str, is_suffix=bool, is_lower=bool, inside=str)
        tags = EntityTags(scheme, saved["inner"], saved["types"], saved["cover_all"])
        tags.single_types = saved["single_types"]
        return tags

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
        if options.output == "fields":
            return as_json(text, found, figures)
        if options.output == "segmented":
            return as_segments(x, found)
        if options.output in ("markup", "colour"):
            return as_markup(text, found, coloured=options.output == "colour")
        if answer.number == 0 and figures.get("rank", 1) == 1:
            return PAGE_HEAD + as_html(text, found)
        return as_html(text, found)

    def read_rendered(self, gold: str, predicted: TextFile, options: Options) -> Iterable[tuple[Any, Any, Any]]:
        try:
            head = predicted.head()
        except InputError:  # a workbook, say
            return super().read_rendered(gold, predicted, options)
        are_records = not head or are_entity_records(head[0])
        if not are_records and (predicted.suffix in (".csv", ".tsv") or not is_marked(head)):
            return super().read_rendered(gold, predicted, options)
        if not head:
            log.info("%s is empty; reading it as --output jsonl without any entity", predicted.path)
        examples = list(self.read(gold, options.replace(keep_unlabelled=True), None))
        examples = [(x, y) for x, y in examples if are_records or x.words]
        sentences = [x for x, _ in examples]
        spans = read_spans(predicted, sentences) if are_records else read_marked(predicted, sentences)
        scheme = _detect([y for _, y in examples if y], options).scheme
        return [(x, y, scheme.write(own, len(y))) for (x, y), own in zip(examples, spans, strict=True) if y]

    @hookimpl
    def convert_examples(  # type: ignore[override]
        self, state: Chains | None, examples: Sequence[Example], options: Options
    ) -> list[Example]:
        featuriser = getattr(state and state.observer, "featuriser", None)
        tokenizer = options.get("tokenizer") if featuriser is None else featuriser.cutting
        tagged = tagged_texts(examples, _scheme_for_spans(options, state), tokenizer)
        converted = super().convert_examples(state, tagged, options)
        if state is None or not isinstance(state.tags, EntityTags):
            return converted
        respelt = functools.cache(state.tags.respelt)
        return [(x, _respelt(y, respelt)) for (x, _), (_, y) in zip(converted, tagged, strict=True)]

    @hookimpl
    def fits_on_sample(self, options: Options) -> bool:
        return type(self) is Ner and self._needs_only_counts(options)

    @hookimpl
    def draw(self, state: Chains, x: Any, y: Any, y_hat: Any, model: Model) -> Html:
        partly_known = state.partly_known
        if y is not None and partly_known is not None and any(map(partly_known.is_unknown, y)):
            # What is unknown counts as predicted.
            y = [guess if partly_known.is_unknown(tag) else tag for tag, guess in zip(y, y_hat, strict=True)]
        return draw_entities(model, x, y, y_hat)

    @hookimpl
    def legend(self, model: Model) -> Html:
        return entity_legend(model)

    @hookimpl
    def describe(self, state: Chains) -> dict[str, Any]:
        return super().describe(state) | {"types": getattr(state.tags, "types", [])}

    @hookimpl
    def scorer(self, state: Any) -> Scorer:
        return self.on_known_tokens(EntityScorer(state.tags), state)


def _respelt(y: Any, respelt: Callable[[Any], Any]) -> Any:
    """Tags that were written from spans have the model's spelling already."""
    return y if y is None or isinstance(y, SpanTags) else tuple(map(respelt, y))


def _scheme_for_spans(options: Options, state: Chains | None) -> Scheme:
    """In which spans over characters become tags."""
    if state is not None and isinstance(state.tags, EntityTags):
        return state.tags.scheme
    return Scheme(options.scheme or "iob2", options.outside or "O")


def _detect(ys: Sequence[Any], options: Options) -> Finding:
    return detect(ys, options.scheme, options.outside, options.tag_names or (), options.get("unknown_tag"))


def _check_that_all_are_fields(found: Finding) -> None:
    """Without an O, a tag for all other words would be scored as a type of its own."""
    (commonest, count), *_ = found.tags.most_common()
    named = [tag for tag in found.tags if str(tag).lower() in _NAMES_OF_OUTSIDE]
    if named or count > _MOSTLY * found.inside:
        raise InputError(
            f"no token is tagged O or 0; if {[*named, commonest][0]!r} is for the words outside all entities, name it "
            "with --outside; if every word belongs to a field, give --scheme plain"
        )
    log.info("no token is tagged O or 0, so every word is taken to belong to a field")


def _has_many_strays(found: Finding) -> bool:
    return found.strays > max(_FEW_STRAYS, _SMALL_SHARE * found.inside)


def _misfit(found: Finding) -> str:
    return (
        f"{found.strays:,} of the {found.inside:,} tags of entities do not fit the scheme {found.scheme.name}, "
        f"as in {found.stray_example!r}"
    )


def _entity_tags(found: Finding, options: Options) -> EntityTags:
    scheme = found.scheme
    parts = [scheme.parts(tag) for tag in found.tags if str(tag) != options.get("unknown_tag")]
    types = sorted({part.type for part in parts if part.position != "O"})
    are_numbers = scheme.name == "plain" and len(types) > 1 and all(map(str.isdecimal, types))
    if are_numbers and options.scheme is None and not began_before(options, "0.2"):
        raise InputError(
            "the tags are numbers, so B and I cannot be paired; name them in order with --tag-names O,B-PER,I-PER,…, "
            "or give --scheme plain if each number is a type of its own"
        )
    cover_all = options.get("unknown_tag") is None and all(part.position != "O" for part in parts)
    if began_before(options, "0.2") and not scheme.separates_neighbours:
        cover_all = False
    return EntityTags(scheme, options.inner_scheme, types, cover_all)
