"""Finding a model's inputs, and any tags, among the columns of a file to predict on."""

from __future__ import annotations

from collections.abc import Sequence

from svmstruct import InputError, UsageError
from svmstruct_words.columns import Columns, lacking_columns
from svmstruct_words.readers.cells import Row
from svmstruct_words.readers.choices import Choices, Known
from svmstruct_words.readers.roles import find_roles


def layout_for_model(shape: Columns, rows: Sequence[Row], known: Known, has_blank_lines: bool) -> Columns:
    """`shape` has the file's width, names and separator, and `rows` have that width."""
    trained = known.trained.layout
    tagged = [place for place, column in enumerate(zip(*rows, strict=True)) if _holds_tags(column, known)]
    layout = _by_name(shape, trained) or _by_place(shape, rows, known, tagged)
    if layout is None or (tagged and not set(tagged) & set(layout.tags) and layout.inputs[0] in tagged):
        layout = _by_content(shape, rows, trained, tagged, has_blank_lines)
    elif rows and not (
        layout.ids or layout.counter is not None or has_blank_lines or len(layout.inputs) + 1 >= shape.width
    ):
        found = _by_content(shape, rows, trained._replace(inputs=trained.inputs[:1]), tagged, has_blank_lines)
        layout = layout._replace(ids=found.ids, counter=found.counter)
    return layout


def _holds_tags(column: Sequence[str], known: Known) -> bool:
    return sum(map(known.is_tag, column)) > len(column) / 2


def _moved(shape: Columns, trained: Columns, places: dict[int, int]) -> Columns:
    """The layout of training, with each of its columns at its new place. Those without one are absent."""

    def moved(columns: Sequence[int]) -> tuple[int, ...]:
        return tuple(places[column] for column in columns if column in places)

    counter = None if trained.counter is None else places.get(trained.counter)
    return shape._replace(
        inputs=moved(trained.inputs), tags=moved(trained.tags), ids=moved(trained.ids), counter=counter
    )


def _by_name(shape: Columns, trained: Columns) -> Columns | None:
    ours = [name.lower() for name in shape.names]
    places = {place: ours.index(name.lower()) for place, name in enumerate(trained.names) if name.lower() in ours}
    has_all = all(column in places for column in trained.inputs)
    lost_its_tags = not all(column in places for column in trained.tags) and shape.width == trained.width
    return _moved(shape, trained, places) if has_all and not lost_its_tags else None


def _by_place(shape: Columns, rows: Sequence[Row], known: Known, tagged: Sequence[int]) -> Columns | None:
    """The columns of training, with or without its tags; or else just the inputs, perhaps followed by a tag."""
    trained, width = known.trained.layout, shape.width
    input_count, last = len(trained.inputs), width - 1
    if not trained.conllu and width == trained.width:
        return _moved(shape, trained, {column: column for column in range(width)})
    if not trained.conllu and width == trained.width - len(trained.tags):
        untagged = [column for column in range(trained.width) if column not in trained.tags]
        layout = _moved(shape, trained, {column: place for place, column in enumerate(untagged)})
    elif width == input_count + 1:
        return shape._replace(inputs=tuple(range(input_count)), tags=(input_count,))
    elif width == input_count:
        layout = shape._replace(inputs=tuple(range(input_count)))
    else:
        return None

    # A file of words and tags has the same width as one of words and a feature column.
    if width > 1 and last in tagged:
        if last not in layout.inputs:
            return layout._replace(tags=(last,))
        familiar = [row for row in rows if known.trained.has_seen(layout.inputs.index(last), row[last])]
        if len(familiar) < len(rows) / 2:
            if input_count > 1:
                raise lacking_columns(trained, f"{width} with the tag")
            return None
    return layout


def _by_content(
    shape: Columns, rows: Sequence[Row], trained: Columns, tagged: Sequence[int], has_blank_lines: bool
) -> Columns:
    """Further inputs cannot be told from each other, so this serves only a model of words alone."""
    if len(trained.inputs) > 1 or not rows:
        raise lacking_columns(trained, shape.width)
    # An empty column stands in for absent tags.
    padded = shape._replace(width=shape.width + 1, names=(*shape.names, "") if shape.names else ())
    choices = Choices(tag_column=tagged[-1] + 1 if tagged else -1, feature_columns="none")
    try:
        found = find_roles(padded, [[*row, ""] for row in rows], choices, has_blank_lines).layout
    except (InputError, UsageError):
        raise lacking_columns(trained, shape.width) from None
    if found.inputs[0] == shape.width:  # no column is left for the word
        raise lacking_columns(trained, "only tags")
    return shape._replace(inputs=found.inputs, tags=tuple(tagged[-1:]), ids=found.ids, counter=found.counter)
