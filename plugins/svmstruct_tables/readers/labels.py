"""From labels as they are written to one class or a set of them, with checks on a training file as a whole."""

from __future__ import annotations

import functools
import itertools
import json
import logging
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from svmstruct import InputError, Option, Options
from svmstruct.blocks import Example, spelling_of
from svmstruct_records import as_list, as_text, is_placeholder, listed_names
from svmstruct_tables.records import FromRecord, LabelledText, Row, error_at, one_line

log = logging.getLogger("svmstruct")

_FEWEST_TO_JUDGE, _MOST_DISTINCT = 20, 0.9
# How far to look for a label before the lines without one count as unlabelled.
_LOOK_AHEAD = 1000
_UP_TO_A_USUAL_MARK = re.compile(r"(?:\([^()]*\)|[^,;|])+")
_BETWEEN_WORDS = re.compile(r"(?<=[^\W_])(?: and |[\W_]{1,3})(?=[^\W_])")
_IN_QUOTES = re.compile(r"""['"‘“„«]([^'"]+)['"’”“»]""")


SET_OPTIONS = [
    Option("label_separator", stage="both", metavar="TEXT", help="what parts a record's labels (default: detected)"),
    Option(
        "label_columns", listed_names, stage="both", metavar="A,B,…", help="a table's columns of 0 and 1, one per label"
    ),
]


def _marks(answer: Any) -> list[bool] | None:
    """A row of 0 and 1, or of −1 and 1, as a list, as words or as digits."""
    if isinstance(answer, str):
        answer = list(answer) if answer.isdecimal() else re.split(r"[\s,;|]+", answer.strip("[]() "))
    texts = [as_text(one).lower().removesuffix(".0").rstrip(".") for one in answer] if isinstance(answer, list) else []
    is_row = len(texts) > 1 and set(texts) <= {"0", "1", "-1", "false", "true"}
    if not is_row or ("-1" in texts and "0" in texts):
        return None
    return [text in ("1", "true") for text in texts]


def _settle_rows(answers: Sequence[Any], options: Options) -> None:
    """Lists of 0 and 1 that all have one length are no lists of the labels 0 and 1."""
    if options.label_rows is not None or not answers or not _marks(answers[0]):
        return
    if len({len(_marks(answer) or ()) for answer in answers}) == 1:
        log.info("each answer is a row of 0 and 1, so the labels are its positions; --no-label-rows says otherwise")
        options.assume(label_rows=True)


def _listed(x: Any, answer: Any, options: Options) -> list[str] | None:
    """The labels in a list, a row of 0 and 1, or spaCy's mapping from each label to its truth. None for a text."""
    if options.label_rows and (marks := _marks(answer)):
        return [str(place) for place, is_on in enumerate(marks) if is_on]
    if isinstance(answer, dict) and all(isinstance(truth, int | float) for truth in answer.values()):
        return [name for name, truth in answer.items() if truth >= 0.5]
    if isinstance(answer, list) and all(isinstance(one, dict) and "start" not in one for one in answer):
        answer = [one.get("label", one.get("name", one)) for one in answer]
    if isinstance(answer, dict) or (isinstance(answer, list) and any(isinstance(one, list | dict) for one in answer)):
        cause = f"the label is {json.dumps(answer, default=str):.60}, which is no class"
        raise error_at(x, f"{cause}; name another field with --label-field, or use --plugin ner for spans")
    return [_written(one) for one in answer if one is not None] if isinstance(answer, list | tuple) else None


def _written(label: Any) -> str:
    return json.dumps(label) if isinstance(label, bool) else as_text(label)


def _speller(known: Collection[str]) -> Any:
    """Padding and quotes make no other label, unless the model has it so."""
    spell = spelling_of(known)
    by_case = {label.lower(): label for label in known if label.lower() in ("true", "false")}

    @functools.cache
    def spelt(label: str) -> str:
        label = one_line(label)
        if label not in known:
            label = label.strip(" \u200b\ufeff")
            label = quoted[1].strip() if (quoted := _IN_QUOTES.fullmatch(label)) else label
        return by_case.get(label.lower(), spell(label))

    return spelt


def annotated(examples: Iterable[Example], path: str) -> list[Example]:
    """Training data, without the records that nobody has annotated."""
    kept, lacking = list[Example](), list[Example]()
    for x, y in examples:
        (lacking if y is None else kept).append((x, y))
    if lacking and not kept:
        x = lacking[0][0]
        advice = (
            f" in the field {x.label_field!r}; name another with --label-field" if isinstance(x, FromRecord) else ""
        )
        raise error_at(x, f"no example has a label{advice}")
    if lacking:
        log.info("%s: left out the records that have no label: %d", path, len(lacking))
    return kept


def as_classes(
    examples: Iterable[Example], path: str, options: Options, known: Collection[str] | None
) -> Iterator[Example]:
    """Several labels are joined by commas, as in SVMlight. `known` are a model's classes, or None in training."""
    if known is None:
        examples = list(examples)
        answers = [answer for _, answer in examples if answer not in (None, "")]
        if not all(str(answer).isdecimal() for answer in answers):  # 10 and 11 are classes like any other
            _settle_rows(answers, options)
    known_names, has_warned = set(known or ()), False
    spelt = _speller(known_names)
    for number, (x, answer) in enumerate(examples, 1):
        labels = None if answer is None else _listed(x, answer, options)
        if labels is None:
            labels = [] if answer is None else [_written(answer)]
        if isinstance(x, LabelledText):
            x.labels = tuple(labels)
        y = spelt(",".join(sorted({spelt(label) for label in labels if label})))
        is_vector = not isinstance(x, str | Row)
        if not has_warned and (len(set(labels)) > 1 or (is_vector and "," in y)):
            advice = "each combination counts as one class; to predict sets of labels, use the plugin multilabel"
            log.warning("%s: example %d has several labels, and %s", path, number, advice)
            has_warned = True
        is_withheld = known is not None and y not in known_names and is_placeholder(y)
        yield x, None if not y or is_withheld else y


def check_that_labels_recur(examples: Sequence[Example], remedy: str) -> None:
    """Repeats of an example count once."""
    labels = {y for _, y in examples}
    if len(labels) > _MOST_DISTINCT * _FEWEST_TO_JUDGE:
        distinct = len({(tuple(x.values()) if isinstance(x, Row) else x, y) for x, y in examples})
        if distinct >= _FEWEST_TO_JUDGE and len(labels) > _MOST_DISTINCT * distinct:
            _, last = examples[-1]
            cause = f"{distinct:,} different examples have {len(labels):,} different labels, such as {last!r:.40}"
            raise InputError(f"{cause}, so these do not look like classes; say where the classes are with {remedy}")


def _split(text: str, separator: str | None) -> list[str]:
    if separator != "><" and text[:1] + text[-1:] in ("[]", "{}"):  # a list whose labels have no quotes
        text = text[1:-1]
    if separator == "><":
        text = text.strip("<>")
    return text.split(separator) if separator else _UP_TO_A_USUAL_MARK.findall(text)


def _settle_separator(answers: Sequence[Any], options: Options) -> None:
    """Take the mark that explains the answers by the fewest labels, if these are fewer than by the usual marks."""
    texts = {answer for answer in answers if isinstance(answer, str) and answer}
    found = Counter(mark for text in texts for mark in set(_BETWEEN_WORDS.findall(text)))
    marks = [*(mark for mark, _ in found.most_common(5)), " "]
    if any(len(_split(text, None)) > 1 for text in texts):  # then only one that no label would hold can do better
        marks = [mark for mark in found if mark.strip() in (";", "|", "#")]
    counts = {mark: len({label.strip() for text in texts for label in _split(text, mark)} - {""}) for mark in marks}
    best = min(counts, key=counts.__getitem__, default=None)
    if best and counts[best] < len({label.strip() for text in texts for label in _split(text, None)} - {""}):
        log.info("taking %r for what parts the labels; --label-separator names another", best)
        options.assume(label_separator=best)


def check_sets(examples: Sequence[Example]) -> None:
    """A table with a row for each pair of a text and a label would teach that no text has two."""
    texts = [(" ".join(x.values()) if isinstance(x, Row) else x, y) for x, y in examples if isinstance(x, str | Row)]
    if all(len(y) <= 1 and text.count(" ") > 2 for text, y in texts):
        counts = Counter(text for text, _ in set(texts))
        if 4 * sum(count > 1 for count in counts.values()) > len(counts):
            cause = (
                f"no example has two labels, but texts such as {counts.most_common(1)[0][0]!r:.40} recur with others"
            )
            raise InputError(f"{cause}; give each text once, with all its labels parted by commas")


def as_sets(
    examples: Iterable[Example], path: str, options: Options, known: Collection[str] | None
) -> Iterator[Example]:
    """An empty answer, "", is the empty set once the file has shown any label. None is no answer."""
    examples = ((x, as_list(answer)) for x, answer in examples)
    ahead = list(itertools.islice(examples, None if known is None else _LOOK_AHEAD if os.path.isfile(path) else 0))
    if known is None:
        _settle_rows([answer for _, answer in ahead if answer is not None], options)
        if not options.label_separator and not options.label_rows:
            _settle_separator([answer for _, answer in ahead], options)
    known_names = set(known or ())
    spelt = _speller(known_names)
    is_labelled = known is None or any(answer not in (None, "") for _, answer in ahead)
    for x, answer in itertools.chain(ahead, examples):
        is_labelled = is_labelled or answer not in (None, "")
        labels = [] if answer is None else _listed(x, answer, options)
        labels = _split(_written(answer), options.label_separator) if labels is None else labels
        y = frozenset(spelt(label) for label in labels if label.strip())
        if isinstance(x, LabelledText):
            x.labels = tuple(labels)
        is_withheld = known is not None and any(label not in known_names and is_placeholder(label) for label in y)
        yield x, y if is_labelled and answer is not None and not is_withheld else None
