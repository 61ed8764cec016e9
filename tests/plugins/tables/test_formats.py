"""JSON Lines, fastText's lines and workbooks, and what counts as the label. All examples are invented."""

import json
import sys
from datetime import datetime

import openpyxl
import pytest

import svmstruct
from helpers.kept_models import MODELS
from svmstruct_records.cells import number_readings
from svmstruct_tables.dates import date_readings

LEARN = ("learn", "--plugin", "multiclass", "--qp", "block")
EXAMPLES = [
    ("rain falls all night long", "wet"),
    ("the sun bakes the café", "dry"),
    ("rain floods the old cellar", "wet"),
    ("sun and dust for weeks", "dry"),
]
SHAPES = {
    "plain": lambda y: {"label": y},
    "prodigy": lambda y: {"accept": [y], "answer": "accept"},
    "doccano": lambda y: {"label": [y]},
    "spacy": lambda y: {"cats": {"wet": float(y == "wet"), "dry": float(y == "dry")}},
    "numbers": lambda y: {"label": int(y == "wet")},
    "truths": lambda y: {"label": y == "wet"},
}


def learn(data, **options):
    return svmstruct.learn(data, "multiclass", qp="block", **options)


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def parsed(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.parametrize("shape", SHAPES)
def test_predictions_are_the_records_with_the_predicted_class(cli, write, shape):
    def records(labels):
        return [{"id": k, "text": EXAMPLES[k][0], **SHAPES[shape](y), "by": "e\u0301"} for k, y in enumerate(labels)]

    right = records(["wet", "dry", "wet", "dry"])
    cli(*LEARN, write("train", jsonl(right)), "model")
    test = write("test", jsonl(records(["dry", "dry", "wet", "dry"])))
    out = cli("classify", "--no-scores", test, "model", "-").out
    assert jsonl(parsed(out)) == jsonl(right)
    cli("classify", test, "model", "out")
    assert svmstruct.evaluate(test, "out", "multiclass").metrics["accuracy"] == 0.75


def test_fields_can_be_named_and_extras_have_one_key(cli, write):
    train = write("train", jsonl({"body": x, "sky": y, "day": 1} for x, y in EXAMPLES))
    assert "--label-field" in cli(*LEARN, "--text-field", "body", train, "model", status=1).message
    cli(*LEARN[:3], "--learner", "crf", "--text-field", "body", "--label-field", "sky", train, "model")
    new = write("new", jsonl([{"body": "rain"}]))
    (record,) = parsed(cli("classify", "--probabilities", new, "model", "-").out)
    assert list(record) == ["body", "sky", "svmstruct"] and record["sky"] == "wet"
    assert sum(record["svmstruct"]["probabilities"].values()) == pytest.approx(1, abs=1e-5)
    (record,) = parsed(cli("classify", "--k-best", 2, new, "model", "-").out)
    assert [(one["rank"], one["label"]) for one in record["svmstruct"]["k_best"]] == [(1, "wet"), (2, "dry")]


def test_rejected_examples_are_left_out_and_counted(write, notices):
    answers = [{"text": "fog", "label": "grey", "answer": answer} for answer in ("reject", "ignore")]
    model = learn(write("train", jsonl(answers + [{"text": x, "label": y} for x, y in EXAMPLES])))
    assert model.state.labels.names == ["dry", "wet"]
    assert "reject or ignore: 2" in notices.text


@pytest.mark.parametrize(
    ("line", "cause"),
    [('{"text": "a", ', "JSON object"), ("[1]", "JSON object"), ('{"text": "a", "label": [[0, 1, "X"]]}', "ner")],
)
def test_a_bad_record_is_named_by_its_line(write, line, cause):
    with pytest.raises(svmstruct.InputError, match=f":2: .*{cause}"):
        learn(write("train", '{"text": "b", "label": "c"}\n' + line))


@pytest.mark.parametrize("form", ["__label__{y} {x}\n", "{x} __label__{y}\n", "__label__{y}\t{x}\n"])
def test_fasttext_lines(cli, write, form):
    train = write("train", "".join(form.format(x=x, y=y) for x, y in EXAMPLES))
    assert learn(train).w.tolist() == learn(EXAMPLES).w.tolist()
    cli(*LEARN, train, "model")
    out = cli("classify", train, "model", "-").out
    assert [line.split()[0] for line in out.splitlines()] == ["__label__" + y for _, y in EXAMPLES]
    assert svmstruct.evaluate(train, write("out", out), "multiclass").metrics["accuracy"] == 1


def test_a_model_whose_labels_have_the_prefix_keeps_them(cli, write):
    train = write("train", "".join(f"__label__{y}\t{x}\n" for x, y in EXAMPLES))
    cli(*LEARN, "--format", "text", train, "model")
    assert cli("classify", "--no-scores", train, "model", "-").out.split() == ["__label__" + y for _, y in EXAMPLES]


@pytest.mark.parametrize(
    ("name", "line", "prediction"),
    [
        ("jsonl", '{"text": "rain"}', '{"text": "rain", "label": "%s"}\n'),
        ("fasttext", "__label__wet rain", "__label__%s\n"),
    ],
)
def test_a_model_of_the_oldest_format_reads_these_too(cli, write, name, line, prediction):
    path = MODELS / "multiclass-text.model"
    model = svmstruct.load(path)
    new = write("new", line + "\n")
    assert cli("classify", "--no-scores", new, path, "-").out == prediction % model.predict(["rain"])[0]


@pytest.mark.parametrize(
    "content",
    [
        "4 1:1\n4,7 2:1\n",
        "__label__4 hail\n__label__7 __label__4 snow\n",
        jsonl([{"text": "hail", "label": [4]}, {"text": "snow", "label": [7, 4]}]),
    ],
)
def test_several_labels_get_a_warning(write, notices, content):
    assert learn(write("train", content)).state.labels.names == ["4", "4,7"]
    assert "example 2 has several labels" in notices.text and "multilabel" in notices.text


@pytest.mark.parametrize("times", [1, 2, 9])
@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("", "{x}\t{y}\n"),
        ("", "{y}\t{x}\n"),
        ("#label\ttext\n", "{y}\t{x}\n"),
        ("# label,text\n", "{y},{x}\n"),
        ("# text,sky\n", "{x},{y}\n"),
        ("#class,text,town\n", "{y},{x},Ulm\n"),
    ],
)
def test_repeats_and_a_marked_header_do_not_change_the_label(write, header, form, times):
    content = header + "".join(form.format(x=x, y=y) * times for x, y in EXAMPLES)
    assert learn(write("train", content)).state.labels.names == ["dry", "wet"]


@pytest.mark.parametrize(
    ("header", "form", "option", "value"),
    [
        ("label,size\n", "n{0},{0}\n", "label_column", "label"),
        ("size,name\n", "{0},n{0}\n", "label_column", "name"),
        ("", "n{0}\tthe text of number {0}\n", "format", "text"),
        ("", '{{"text": "t", "label": {0}}}\n', "label_field", "label"),
    ],
)
def test_labels_that_are_all_distinct_must_be_confirmed(write, header, form, option, value):
    train = write("train", header + "".join(form.format(k) * 2 for k in range(25)))
    with pytest.raises(svmstruct.InputError, match="look like classes.*--" + option.replace("_", "-")):
        learn(train)
    assert len(learn(train, max_passes=1, **{option: value}).state.labels) == 25


def test_accounts_and_short_dates(write):
    for cell, value in {"($7.50)": -7.5, "$ (1,200.00)": -1200, "(5%)": -0.05, "$ -": 0}.items():
        assert number_readings(cell)["."] == value
    assert not number_readings("(-3)") and not number_readings("(see 3)")
    assert date_readings("15.01.24") == date_readings("2024-01-15")
    model = learn(write("train.csv", "sum;due;label\n($7.50);28.02.23;a\n$9.00 ;01.03.23;b\n($1.25);05.11.23;a\n"))
    assert model.state.encoder.kinds == {"sum": "number", "due": "date"}


def workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return path


def test_a_workbook_gives_the_model_of_its_csv(cli, write, tmp_path):
    rows = [
        [1.234, datetime(2024, 1, 2), 'say "a"', 1],
        [2.0, datetime(2024, 3, 4, 12), "b;\nc", 2],
        [None, None, "d", 1],
    ]
    table = [["Stock"], [], ["size", "day", "note", "label"], *rows]
    book = workbook(tmp_path / "train.xlsx", [[None, *row] for row in table])
    text = 'size,day,note,label\n1.234,2024-01-02,say "a",1\n2,2024-03-04 12:00,b; c,2\n,,d,1\n'
    expected = learn(write("train.csv", text), decimal=".")
    assert learn(book, decimal=",").w.tolist() == expected.w.tolist()
    expected.save(tmp_path / "model")
    assert cli("classify", book, "model", "-").out == cli("classify", "train.csv", "model", "-").out


def test_workbooks_that_cannot_be_read(write, tmp_path, monkeypatch):
    book = workbook(tmp_path / "train.xlsx", [["size", "label"], ["=1+1", "a"]])
    with pytest.raises(svmstruct.InputError, match="formula in A2"):
        learn(book)
    with pytest.raises(svmstruct.InputError, match="damaged"):
        learn(write("cut.xlsx", book.read_bytes()[:200]))
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(svmstruct.UsageError, match=r"svmstruct\[excel\]"):
        learn(book)


def test_detection_does_not_hide_that_a_file_cannot_be_read(write):
    with pytest.raises(svmstruct.InputError, match=r":2: .*NUL"):
        learn(write("train", "__label__wet rain falls\n__label__dry the sun\0\n"))
