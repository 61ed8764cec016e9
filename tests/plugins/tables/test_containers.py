"""Classes and sets of labels give the same examples in every container and spelling. All examples are invented."""

import json

import numpy as np
import openpyxl
import pandas
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings, strategies as st

import svmstruct
import svmstruct_tables
from helpers.containers import CONTAINERS, WRITERS, in_container, records_of
from svmstruct.base.options import resolve_options
from svmstruct.blocks import FramePath

LABELS = ["late", "lost bag", "rude"]
WORDS = ["my", "bag", "flight", "crew", "was", "café", '"so"', "late,", "a;b", "it's", "😀", "-1"]
texts = st.lists(st.sampled_from(WORDS), min_size=4, max_size=7).map(" ".join)
EXAMPLES = [
    ("the flight left two hours late", ["late"]),
    ("my bag went to another town", ["lost bag"]),
    ("the crew laughed at us all", ["rude"]),
    ("late again and my bag is gone", ["late", "lost bag"]),
    ("a rude crew on a late flight", ["late", "rude"]),
    ("no bag and a rude answer too", ["lost bag", "rude"]),
]


def label_studio(text, labels):
    result = [{"from_name": "why", "to_name": "text", "type": "choices", "value": {"choices": labels}}]
    return {"data": {"text": text}, "annotations": [{"result": [], "was_cancelled": True}, {"result": result}]}


SPELLINGS_OF_CLASSES = {
    "plain": lambda text, y: {"text": text, "label": y},
    "padded": lambda text, y: {"text": text, "label": f" {y} " if len(text) % 2 else f"'{y}'"},
    "list": lambda text, y: {"text": text, "labels": [y]},
    "prodigy": lambda text, y: {"text": text, "accept": [y], "answer": "accept", "_input_hash": len(text)},
    "spacy": lambda text, y: {"text": text, "cats": {one: float(one == y) for one in LABELS}},
    "argilla": lambda text, y: {"text": text, "annotation": y, "status": "Validated", "prediction": "x"},
}
SPELLINGS_OF_SETS = {
    "list": lambda text, y: {"text": text, "labels": y},
    "spacy": lambda text, y: {"text": text, "cats": {one: float(one in y) for one in LABELS}},
    "rows": lambda text, y: {"text": text, "labels": [int(one in y) for one in LABELS]},
    "choices": lambda text, y: {"text": text, "label": {"choices": y}},
    **{
        mark: lambda text, y, mark=mark: {"text": text, "labels": mark.join(y)} for mark in [", ", "|", "#", " / ", "+"]
    },
}


def read(data, sets):
    options = resolve_options([*svmstruct_tables.OPTIONS, *svmstruct_tables.LABEL_SET_OPTIONS], {})
    path = FramePath.of(data) if hasattr(data, "columns") else str(data)
    examples = svmstruct_tables.read_records(path, options, sets=sets)
    return [(x if isinstance(x, str) else " ".join(x.values()), y) for x, y in examples]


@settings(max_examples=4)
@given(st.lists(st.tuples(texts, st.sampled_from(LABELS)), max_size=5))
@pytest.mark.parametrize("spelling", SPELLINGS_OF_CLASSES)
def test_classes_in_every_container(tmp_path_factory, spelling, more):
    examples = [*((text, y[0]) for text, y in EXAMPLES), *more]
    records = [SPELLINGS_OF_CLASSES[spelling](*example) for example in examples]
    for name in CONTAINERS:
        assert read(in_container(name, tmp_path_factory.mktemp("data"), records), sets=False) == examples, name


@settings(max_examples=4)
@given(st.lists(st.tuples(texts, st.lists(st.sampled_from(LABELS), min_size=1, unique=True)), max_size=5))
@pytest.mark.parametrize("spelling", [*SPELLINGS_OF_SETS, "columns"])
def test_sets_in_every_container(tmp_path_factory, spelling, more):
    examples = [*EXAMPLES, *more]
    spell = SPELLINGS_OF_SETS.get(spelling, lambda text, y: {"text": text, **{one: int(one in y) for one in LABELS}})
    names = dict(zip(LABELS, "012" if spelling == "rows" else LABELS, strict=True))
    expected = [(text, {names[label] for label in y}) for text, y in examples]
    for name in CONTAINERS:
        data = in_container(name, tmp_path_factory.mktemp("data"), [spell(*example) for example in examples])
        assert read(data, sets=True) == expected, name


@pytest.mark.parametrize("plugin", ["multiclass", "multilabel"])
@pytest.mark.parametrize("name", WRITERS)
def test_predictions_go_back_into_their_container_and_change_one_field(name, plugin, tmp_path):
    def records(labels):
        return [
            {"id": number, "text": text, "label": y if plugin == "multilabel" else y[0], "target": f"={number % 2}+1"}
            for number, ((text, _), y) in enumerate(zip(EXAMPLES, labels, strict=True))
        ]

    right = [y for _, y in EXAMPLES]
    train = in_container("lines.jsonl", tmp_path, records(right))
    model = svmstruct.learn(train, plugin, C=1000)
    plain = [record | {"target": record["target"][1:]} for record in records(right[::-1])]
    test, out = in_container(name, tmp_path, plain), tmp_path / f"out-{name}"
    scores = svmstruct.classify(model, test, out).metrics
    for before, after in zip(records_of(test), records_of(out), strict=True):
        assert [after[key] for key in ("id", "text", "target")] == [before[key] for key in ("id", "text", "target")]
    assert svmstruct.classify(model, out).metrics["loss"] == 0
    assert svmstruct.evaluate(test, out, plugin).metrics["loss"] == scores["loss"] > 0


def test_a_text_stays_text_in_a_workbook(tmp_path):
    model = svmstruct.learn([("a b", "=1+1"), ("c d", "x")], "multiclass")
    svmstruct.classify(model, in_container("book.xlsx", tmp_path, [{"text": "a b"}]), tmp_path / "out.xlsx")
    cell = openpyxl.load_workbook(tmp_path / "out.xlsx").active["B2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_label_studio_s_export(tmp_path, notices):
    tasks = [*(label_studio(*example) for example in EXAMPLES), {"data": {"text": "a late crew"}, "annotations": []}]
    data, out = in_container("array.json", tmp_path, tasks), tmp_path / "out.json"
    assert read(data, sets=True) == [(text, set(y)) for text, y in EXAMPLES]
    assert "left out the records that have no label: 1" in notices.text
    svmstruct.classify(svmstruct.learn(data, "multilabel", C=1000), data, out)
    assert read(out, sets=True)[:-1] == read(data, sets=True)
    assert records_of(out)[0]["annotations"][0]["result"][0]["from_name"] == "why"


def test_the_names_in_a_parquet_file_are_the_classes(tmp_path):
    about = {"info": {"features": {"label": {"names": LABELS, "_type": "ClassLabel"}, "text": {"dtype": "string"}}}}
    numbers = [LABELS.index(y[0]) for _, y in EXAMPLES]

    def stored(name, labels):
        columns = {"text": [text for text, _ in EXAMPLES], "label": labels}
        pyarrow.parquet.write_table(
            pyarrow.table(columns, metadata={"huggingface": json.dumps(about)}), tmp_path / name
        )
        return tmp_path / name

    model = svmstruct.learn(stored("train.parquet", numbers), "multiclass", C=1000)
    assert model.describe()["labels"] == LABELS
    assert svmstruct.classify(model, stored("test.parquet", [-1] * 6), tmp_path / "out.parquet").metrics is None
    assert [record["label"] for record in records_of(tmp_path / "out.parquet")] == numbers


@pytest.mark.parametrize("placeholder", ["-1", "NONE", "?"])
def test_a_placeholder_is_a_class_only_in_training(placeholder, write):
    test = write("test.csv", f"text,label\ngood day,a\nbad day,{placeholder}\n")
    without = svmstruct.learn([("good day", "a"), ("bad day", "b")], "multiclass")
    assert svmstruct.classify(without, test).metrics["accuracy"] == 1
    assert (
        svmstruct.classify(svmstruct.learn(test, "multiclass"), test).metrics["per_label"][placeholder]["support"] == 1
    )


def test_prediction_guesses_no_new_role(write, tmp_path):
    records = [{"content": text, "label": y[0]} for text, y in EXAMPLES]
    model = svmstruct.learn(in_container("lines.jsonl", tmp_path, records), "multiclass")
    assert svmstruct.classify(model, write("a.jsonl", '{"content": "late", "class": "first"}\n')).metrics is None
    with pytest.raises(svmstruct.InputError, match=r"no field 'content'.*--text-field"):
        svmstruct.classify(model, other := write("b.jsonl", '{"sentence": "late", "label": "late"}\n'))
    model.save(tmp_path / "model")
    assert svmstruct.classify(svmstruct.load(tmp_path / "model", text_field="sentence"), other).metrics["loss"] == 0


def test_a_column_that_repeats_the_label_is_left_out(tmp_path):
    records = [{"text": text, "label": LABELS.index(y[0]), "name": y[0]} for text, y in EXAMPLES * 3]
    assert svmstruct.learn(in_container("frame", tmp_path, records), "multiclass").state.encoder.names == ["text"]


def test_columns_of_0_and_1_beside_measurements_must_be_named(cli, write):
    write("data.csv", "size,sold,red,big\n1.5,1,0,1\n2.5,0,1,1\n3.5,1,1,0\n")
    assert "--label-columns: sold,red,big" in cli("learn", "--plugin", "multilabel", "data.csv", "m", status=1).message
    cli("learn", "--plugin", "multilabel", "--label-columns", "red,big", "data.csv", "m")
    assert svmstruct.load("m").describe()["labels"] == ["big", "red"]


def test_decisions_on_single_labels(tmp_path):
    decisions = [
        {"text": text, "label": label, "answer": "accept" if label in y else "reject"}
        for label in LABELS
        for text, y in EXAMPLES
    ]
    assert read(in_container("lines.jsonl", tmp_path, decisions), sets=True) == [(x, set(y)) for x, y in EXAMPLES]
    of_one = read(in_container("lines.jsonl", tmp_path, decisions[:6]), sets=False)
    assert of_one == [(text, "accept" if "late" in y else "reject") for text, y in EXAMPLES]


def test_lines_of_label_sets(write):
    assert [y for _, y in read(write("a", 'x,y\t"one\ntwo ""2"""\nx\t"three\ny\tfour"\n'), sets=True)] == [
        {"x", "y"},
        {"x"},
        {"y"},
    ]
    options = resolve_options([*svmstruct_tables.OPTIONS, *svmstruct_tables.LABEL_SET_OPTIONS], {})
    vectors = svmstruct_tables.read_records(str(write("b", "3 9 2\n0,1 1:1\n \n1 8:1\n")), options, sets=True)
    assert [y for _, y in vectors] == [{"0", "1"}, set(), {"1"}]
    rows = "".join(f"{text}\t{','.join(y)}\tkey{number}\n" for number, (text, y) in enumerate([*EXAMPLES, *EXAMPLES]))
    model = svmstruct.learn(write("c", rows), "multilabel", C=1000)
    assert (model.describe()["labels"], svmstruct.classify(model, write("d", rows)).metrics["loss"]) == (LABELS, 0)


def test_a_field_with_a_usual_name_is_scored_but_never_overwritten(cli, write, tmp_path):
    rows = "".join(f"{text},{y[0]}\n" for text, y in [*EXAMPLES, *EXAMPLES] if y)
    cli("learn", "--plugin", "multiclass", "-c", "1000", write("train.csv", f"text,topic\n{rows}"), "m")
    write("test.csv", f"text,label\n{EXAMPLES[0][0]},other\n")
    assert svmstruct.classify(svmstruct.load("m"), "test.csv").metrics["accuracy"] == 0
    cli("classify", "test.csv", "m", "out.csv")
    written = (tmp_path / "out.csv").read_text().splitlines()
    assert written[0].startswith("text,label,topic")
    assert written[1].startswith(f"{EXAMPLES[0][0]},other,{EXAMPLES[0][1][0]}")


def as_r_vector(labels):
    return f"c({', '.join(map(json.dumps, labels))})" if labels else "character(0)"


@pytest.mark.parametrize(
    "spell",
    [
        as_r_vector,
        lambda labels: repr(np.array(labels, object)),
        lambda labels: repr(list(np.array(labels, str))),
        lambda labels: repr(frozenset(labels)),
        lambda labels: json.dumps([{"id": 7, "name": label} for label in labels]),
        "__".join,
        " and ".join,
    ],
)
def test_other_spellings_of_a_set(spell, tmp_path):
    examples = [*EXAMPLES, ("there is nothing to say", [])]
    path = in_container("json-cells.csv", tmp_path, [{"text": x, "labels": spell(y)} for x, y in examples])
    assert [y for _, y in read(path, sets=True)] == [set(y) for _, y in examples]


@pytest.mark.parametrize(("off", "on", "mark"), [("0", "1", ""), ("0", "1", "|"), ("-1", "1", " ")])
def test_other_spellings_of_a_row(off, on, mark, tmp_path):
    rows = [{"text": x, "labels": mark.join(on if label in y else off for label in LABELS)} for x, y in EXAMPLES]
    found = read(in_container("json-cells.csv", tmp_path, rows), sets=True)
    assert [y for _, y in found] == [{str(LABELS.index(label)) for label in y} for _, y in EXAMPLES]


@pytest.mark.parametrize(
    ("answers", "labels"),
    [
        (["a (b, c),d", "d", "a (b, c)"], {"a (b, c)", "d"}),
        (["food, drink|price", "price", "food, drink"], {"food, drink", "price"}),
        (["C#,java,go", "rust,lua,perl"], {"C#", "java", "go", "rust", "lua", "perl"}),
    ],
)
def test_a_mark_within_a_label_does_not_part_it(answers, labels, tmp_path):
    rows = [{"text": x, "labels": answer} for (x, _), answer in zip(EXAMPLES, answers, strict=False)]
    assert set().union(*(y for _, y in read(in_container("json-cells.csv", tmp_path, rows), sets=True))) == labels


@pytest.mark.parametrize("orient", ["columns", "index", "split", "records", "table"])
def test_the_layouts_of_a_data_frame_s_json(orient, tmp_path):
    pandas.DataFrame(EXAMPLES, columns=["text", "labels"]).to_json(tmp_path / "data.json", orient=orient)
    assert read(tmp_path / "data.json", sets=True) == [(x, set(y)) for x, y in EXAMPLES]


def test_sets_that_are_spread_over_rows_or_columns_are_refused(tmp_path):
    by_row = [{"text": x, "label": label} for x, y in EXAMPLES for label in y]
    with pytest.raises(svmstruct.InputError, match="give each text once"):
        read(in_container("json-cells.csv", tmp_path, by_row), sets=True)
    by_column = [{"text": x, "tag1": y[0], "tag2": "".join(y[1:])} for x, y in EXAMPLES]
    with pytest.raises(svmstruct.InputError, match="spread over tag1, tag2"):
        read(in_container("json-cells.csv", tmp_path, by_column), sets=True)


@pytest.mark.parametrize("line", ['{y}\t"{x}"\n', '"{x}"\t{y}\n'])
def test_a_quoted_text_goes_on_over_lines_on_either_side_of_the_labels(line, write):
    examples = [(f"{x}\n\nthanks", y) for x, y in EXAMPLES]
    path = write("data.tsv", "".join(line.format(x=x, y=",".join(y)) for x, y in examples))
    assert read(path, sets=True) == [(x, set(y)) for x, y in examples]


def test_tables_of_classes_in_other_shapes(write):
    examples = [(x, y[0]) for x, y in [*EXAMPLES, ("so late that I slept there", ["late"])]]
    marks = ["{}", "“{}”", "{} \u200b"]
    rows = [f"{marks[number % 3].format(y)};{x}\n" for number, (x, y) in enumerate(examples * 2)]
    assert read(write("a.csv", "".join(["label;review\n", *rows])), sets=False) == examples * 2
    rows = [f"{y},{x}\n" for x, y in examples]
    assert read(write("b.csv", "".join(["topic,review\n", *rows])), sets=False) == examples
    rows = [",".join([x, *(str(int(y == label)) for label in LABELS)]) + "\n" for x, y in examples]
    with pytest.raises(svmstruct.InputError, match="one 1 among a, b, c"):
        read(write("c.csv", "".join(["review,a,b,c\n", *rows])), sets=False)


@pytest.mark.parametrize("wrap", [list, lambda records: {"version": 2, "examples": records}])
def test_a_json_document_gets_only_the_suggested_records_in_their_order(wrap, write, tmp_path):
    model = svmstruct.learn([(x, y[0]) for x, y in EXAMPLES], "multiclass")
    pool = write("pool.json", json.dumps(wrap([{"text": x} for x, _ in EXAMPLES])))
    suggested = svmstruct.suggest(model, pool, tmp_path / "out.json", top=2)
    expected = [{"text": one.x, "label": one.prediction} for one in suggested]
    assert len(expected) == 2
    assert json.loads((tmp_path / "out.json").read_text()) == wrap(expected)


@pytest.mark.parametrize("answer", ["?", "", "-1", "late,rude"])
def test_labels_that_follow_the_texts_are_found_without_a_known_one(answer, write, tmp_path):
    train = write("train.tsv", "".join(f"{x}\t{y[0]}\n" for x, y in EXAMPLES))
    test = write("test.tsv", "".join(f"{x}\t{answer}\n" for x, _ in EXAMPLES))
    svmstruct.classify(svmstruct.learn(train, "multiclass", C=1000), test, tmp_path / "out.txt")
    predicted = [line.split("\t")[0] for line in (tmp_path / "out.txt").read_text().splitlines()]
    assert predicted == [y[0] for _, y in EXAMPLES]


@pytest.mark.parametrize("line_end", ["\n\n", "\t\n"])
def test_labels_that_follow_the_texts_are_found_before_blank_lines_and_empty_cells(line_end, write):
    examples = [("two hours late", "late"), ("my bag went", "lost"), ("the crew laughed", "rude")]
    test = write("test.tsv", "".join(f"{x}\t{y}{line_end}" for x, y in examples))
    options = resolve_options(svmstruct_tables.OPTIONS, {})
    encoder, _ = svmstruct_tables.fit_encoder([x for x, _ in examples], options)
    assert list(svmstruct_tables.read_records(str(test), options, encoder, ["late", "lost", "rude"])) == examples


def test_a_text_that_is_spelt_as_a_placeholder_does_not_turn_the_columns_round(write, tmp_path):
    model = svmstruct.learn([(x, y[0]) for x, y in EXAMPLES], "multiclass", C=1000)
    test = write("test.tsv", f"a1\t{EXAMPLES[1][0]}\na2\t{EXAMPLES[2][0]}\na3\tnone\n")
    svmstruct.classify(model, test, tmp_path / "out.txt")
    predicted = [line.split("\t")[0] for line in (tmp_path / "out.txt").read_text().splitlines()]
    assert predicted[:2] == ["lost bag", "rude"]


@pytest.mark.parametrize(("field", "verdict"), [("status", "discarded"), ("answer", "reject")])
def test_a_class_may_be_spelt_as_a_tool_s_rejection(field, verdict, write):
    examples = [("1", "kept"), ("2", "kept"), ("8", verdict), ("9", verdict)]
    path = write("data.csv", f"age,{field}\n" + "".join(f"{x},{y}\n" for x, y in examples))
    assert read(path, sets=False) == examples


def test_a_field_named_answer_may_hold_lists(tmp_path):
    records = [{"text": x, "label": "late", "answer": y} for x, y in EXAMPLES]
    assert read(in_container("lines.jsonl", tmp_path, records), sets=False) == [(x, "late") for x, _ in EXAMPLES]


@pytest.mark.parametrize("name", ["json-cells.csv", "book.xlsx", "table.parquet"])
def test_predictions_for_several_files_keep_to_the_columns_of_the_first(name, tmp_path):
    model = svmstruct.learn([(x, y[0]) for x, y in EXAMPLES], "multiclass", C=1000)
    late, lost, rude = (x for x, _ in EXAMPLES[:3])
    WRITERS[name](tmp_path / f"in1-{name}", [{"id": "a", "text": late}])
    WRITERS[name](tmp_path / f"in2-{name}", [{"Text": lost, "id": "b"}])
    pattern, output = str(tmp_path / f"in?-{name}"), tmp_path / name
    svmstruct.classify(model, pattern, output)
    written = [(one["id"], one["text"], one["label"]) for one in records_of(output)]
    assert written == [("a", late, "late"), ("b", lost, "lost bag")]

    WRITERS[name](tmp_path / f"in3-{name}", [{"id": "c", "text": rude, "note": "new"}])
    with pytest.raises(svmstruct.InputError, match=r"in3.*the first input, which lacks 'note'"):
        svmstruct.classify(model, pattern, output)


def test_plain_text_cannot_join_the_records_of_an_earlier_file(write, tmp_path):
    model = svmstruct.learn([(x, y[0]) for x, y in EXAMPLES], "multiclass")
    write("in1.csv", "id,text\n1,my bag\n")
    write("in2.txt", "a late flight\n")
    with pytest.raises(svmstruct.InputError, match="give each its own output"):
        svmstruct.classify(model, str(tmp_path / "in?.*"), tmp_path / "out.csv")


def test_a_frame_and_a_parquet_file_count_as_the_format_table(tmp_path):
    frame = pandas.DataFrame([{"text": x, "label": y[0]} for x, y in EXAMPLES])
    frame.to_parquet(tmp_path / "data.parquet")
    for data in (frame, tmp_path / "data.parquet"):
        assert svmstruct.learn(data, "multiclass", format="table", C=1000).predict_one(EXAMPLES[1][0]) == "lost bag"
