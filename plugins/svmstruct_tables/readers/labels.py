"""The one class of a record that may have several labels, and checks on a file's labels as a whole."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Sequence

from svmstruct.blocks import Example, TextFile
from svmstruct_tables.records import JsonRecord, LabelledText, Row

log = logging.getLogger("svmstruct")
_FEWEST_TO_JUDGE = 20
_MOST_DISTINCT = 0.9


def warn_of_label_sets(file: TextFile, line: int) -> None:
    advice = "each combination counts as one class; to predict sets of labels, use the plugin multilabel"
    log.warning("%s:%d: the line has several labels, and %s", file.path, line, advice)


def with_one_class(
    records: Iterable[LabelledText], file: TextFile, model_labels: Sequence[str] | None
) -> Iterator[Example]:
    """Several labels are joined by commas, as in SVMlight. `model_labels` is None for training data."""
    has_warned = False
    # Hugging Face gives -1 to the examples of a test set whose labels are withheld.
    minus_one_is_no_class = model_labels is not None and "-1" not in model_labels
    for record in records:
        labels = sorted(set(record.labels))
        if len(labels) > 1 and not has_warned:
            warn_of_label_sets(file, record.line)
            has_warned = True
        if not labels and model_labels is None:
            raise file.error(_lack_of_label(record), record.line)
        if isinstance(record, JsonRecord) and record.fields.get(record.label_field) == -1 and minus_one_is_no_class:
            labels = []
        yield record, ",".join(labels) or None


def _lack_of_label(record: LabelledText) -> str:
    if isinstance(record, JsonRecord):
        advice = f"--label-field can name another of {', '.join(record.fields):.200}"
        return f"the record has no class in the field {record.label_field!r}; {advice}"
    return "the line has no word that begins with __label__"


def with_recurring_labels(examples: Iterable[Example], file: TextFile, remedy: str) -> Iterator[Example]:
    """Stop at the end if nearly every example has a label of its own. Repeats of an example count once."""
    labels, distinct = set(), set()
    for x, y in examples:
        labels.add(y)
        distinct.add(hash((tuple(x.values()) if isinstance(x, Row) else x, y)))
        yield x, y
    if len(distinct) >= _FEWEST_TO_JUDGE and len(labels) > _MOST_DISTINCT * len(distinct):
        cause = f"{len(distinct):,} different examples have {len(labels):,} different labels, such as {y!r:.40}"
        raise file.error(f"{cause}, so these do not look like classes; say where the classes are with {remedy}")
