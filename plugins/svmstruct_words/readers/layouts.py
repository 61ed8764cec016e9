"""Working out which columns of a CoNLL file hold what."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from svmstruct import InputError, UsageError
from svmstruct_words.columns import CONLLU, Columns, fields_of, lacking_columns

DOCUMENT_MARKS = ("-DOCSTART-", "-X-")
_FORM, _UPOS = CONLLU.index("FORM"), CONLLU.index("UPOS")


def column_list(value: Any) -> str:
    """A column, or a list of them, as it is written on the command line."""
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def data_rows(lines: Sequence[str]) -> list[list[str]]:
    """The fields of the lines that are surely tokens."""
    return [fields_of(line) for line in lines if line.strip() and not line.lstrip().startswith(("#", *DOCUMENT_MARKS))]


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    if not rows:
        return 1
    [(width, _)] = Counter(map(len, rows)).most_common(1)
    return width


def for_training(conllu: bool, width: int, word_column: Any, tag_column: Any, feature_columns: Any) -> Columns:
    """The columns that the user named, and the usual ones for those left as None."""

    def chosen(given: Any, default: Sequence[int]) -> tuple[int, ...]:
        if given is None:
            return tuple(default)
        if given == "none":
            return ()
        return tuple(_number(name, conllu, width) for name in re.split("[,+]", column_list(given)))

    if width < 2:
        raise InputError("training needs a word and a tag on each line, but the file has one column")
    if conllu:
        tags = chosen(tag_column, [_UPOS])
        word = chosen(word_column, [_FORM])
        others = chosen(feature_columns, [])
    else:
        tags = chosen(tag_column, [width - 1])
        word = chosen(word_column, [1 if 0 in tags else 0])
        others = chosen(feature_columns, [column for column in range(width) if column not in word + tags])
    if len(word) != 1 or not tags or set(tags) & set(word + others):
        raise UsageError("name one word column and a tag column, and do not use the tag as an input")
    return Columns(conllu, width, word + others, tags)


def _number(name: str, conllu: bool, width: int) -> int:
    """A column's place from 0. Users count from 1, or from the end with negative numbers."""
    name = name.strip().upper()
    if conllu and name in CONLLU:
        return CONLLU.index(name)
    if re.fullmatch(r"-?[1-9]\d{0,5}", name) and abs(int(name)) <= width:
        return int(name) - 1 if int(name) > 0 else width + int(name)
    known = ", ".join(CONLLU) if conllu else f"1 to {width}"
    raise InputError(f"there is no column {name}; the columns are {known}")


def for_prediction(
    trained: Columns,
    conllu: bool,
    rows: Sequence[Sequence[str]],
    is_tag: Callable[[str], bool],
    is_input: Callable[[int, str], bool],
) -> Columns:
    """The columns of a file, given those in training. `is_input(i, text)` says if input i ever had this value."""
    width = len(CONLLU) if conllu else usual_width(rows)
    input_count = len(trained.inputs)
    if conllu and not trained.conllu and input_count == 1:
        return Columns(conllu=True, width=width, inputs=(_FORM,), tags=(_UPOS,))
    if conllu == trained.conllu and width == trained.width:
        return trained

    only_lacks_tags = not trained.conllu and width == trained.width - len(trained.tags)
    if not conllu and width == input_count + 1 and not only_lacks_tags:
        return Columns.inputs_then_tag(input_count)
    if only_lacks_tags:
        untagged = [column for column in range(trained.width) if column not in trained.tags]
        inputs = tuple(untagged.index(column) for column in trained.inputs)
    elif not conllu and width == input_count:
        inputs = tuple(range(input_count))
    else:
        raise lacking_columns(trained, width)

    # A file of words and tags has the same width as one of words and a feature column.
    last_column = width - 1
    last_cells = [row[-1] for row in rows if len(row) == width]
    half = len(last_cells) / 2
    if width > 1 and sum(map(is_tag, last_cells)) > half:
        if last_column not in inputs:
            return Columns(conllu=False, width=width, inputs=inputs, tags=(last_column,))
        familiar = [text for text in last_cells if is_input(inputs.index(last_column), text)]
        if len(familiar) < half:
            raise lacking_columns(trained, f"{width} with the tag")
    return Columns(conllu=False, width=width, inputs=inputs, tags=())
