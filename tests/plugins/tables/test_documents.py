import io
import sys

import numpy as np
import pytest
from hypothesis import given, strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

import svmstruct
from helpers.reference import DATA
from svmstruct.blocks import TextFile
from svmstruct_tables.readers.documents import read_labelled_text

TRAIN, TEST = DATA / "filme.train.tsv", DATA / "filme.test.tsv"
EXAMPLES = [line.split("\t")[::-1] for line in TRAIN.read_text(encoding="utf-8").splitlines()]
LEARN = ("learn", "--plugin", "multiclass", "--qp", "block")


def learn(data, **options):
    return svmstruct.learn(data, "multiclass", qp="block", **options)


def features(model, text):
    return {name: value for (_, name), value in model.psi(text, model.state.labels.names[0]).items()}


@pytest.mark.parametrize("values", ["binary-idf", "tf-idf", "binary", "counts"])
@pytest.mark.parametrize("normalize", [True, False])
def test_values_agree_with_scikit_learn(values, normalize):
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{n}" for n in random.zipf(1.5, 12)) for _ in range(21)]
    options = {"text_values": values, "normalize": normalize, "ngrams": 1, "min_count": 2}
    model = learn([(text, k % 2) for k, text in enumerate(texts[1:])], max_passes=1, **options)
    settings = {"binary": "binary" in values, "use_idf": "idf" in values, "sublinear_tf": values == "tf-idf"}
    theirs = TfidfVectorizer(min_df=2, norm="l2" if normalize else None, **settings).fit(texts[1:])
    for text, row in zip(texts, theirs.transform(texts).toarray(), strict=True):
        expected = {name: value for name, value in zip(theirs.get_feature_names_out(), row, strict=True) if value}
        assert features(model, text) == pytest.approx(expected | {"<bias>": 1})


def test_the_model_holds_stop_words_lemmas_and_buckets(write, tmp_path):
    stop = write("stop", "# German\nDie, der\n")
    examples = [("Die Filme liefen", "a"), ("der Hund", "b")]
    learn(examples, stop_words=stop, lemmas="de", length_buckets=True, min_count=1).save(tmp_path / "model")
    stop.unlink()
    names = set(features(svmstruct.load(tmp_path / "model"), "der Film läuft"))
    assert names == {"<bias>", "<length 2-3>", "film", "laufen", "<s> film", "film laufen", "laufen </s>"}
    with pytest.raises(svmstruct.UsageError, match="no language 'zz'"):
        learn(examples, lemmas="zz")


@given(st.lists(st.tuples(st.text('ab"#,', min_size=1), st.text('aä "\t,;#').map(str.strip)), min_size=1))
def test_labelled_text_round_trip(tmp_path_factory, pairs):
    def line(label, text):
        needs_quotes = label.startswith('"') or '""' in text
        return "\t".join('"{}"'.format(cell.replace('"', '""')) if needs_quotes else cell for cell in (label, text))

    pairs = [("a", "a first text, since a label without one could be a title"), *pairs]
    path = tmp_path_factory.getbasetemp() / "round-trip.txt"
    path.write_text("".join(line(*pair) + "\n" for pair in pairs), encoding="utf-8")
    assert [(y, x) for x, y in read_labelled_text(TextFile(path), True)] == pairs


def test_every_format_gives_one_model(write, tmp_path):
    expected = learn(EXAMPLES)
    paths = [
        TRAIN,
        write("windows", TRAIN.read_text(encoding="utf-8").replace("\n", "\r\n \r\n").encode("utf-16")),
        write("tsv", "label\ttext\n" + TRAIN.read_text(encoding="utf-8")),
        write("swapped", "".join(f"{x}\t{y}\n" for x, y in EXAMPLES)),
        write("quoted", "".join(f'"{y}"\t"{x}"\n' for x, y in EXAMPLES)),
        write("notes", "a note\n" * 50 + "label\ttext\n" + TRAIN.read_text(encoding="utf-8")),
        write("csv", "review,sentiment\n" + "".join(f'"{x}",{y}\n' for x, y in EXAMPLES)),
    ]
    for path in paths:
        model = learn(path)
        assert np.allclose(model.w, expected.w)
        assert svmstruct.classify(model, TEST).metrics["accuracy"] >= 0.9
    for path in paths[:-1]:
        assert svmstruct.classify(expected, path) == svmstruct.classify(expected, TRAIN)


@pytest.mark.parametrize("line", ["Text", "Good morning, class", "text, please"])
def test_a_line_like_a_header_is_a_document_among_others(write, line):
    assert svmstruct.classify(learn(EXAMPLES), write("new", f"gut\nschlecht\n{line}\nsehr gut\n")).examples == 4


def test_short_texts_before_their_labels(write):
    path = write("train", "great film\t1\nawful film\t0\nloved it\t1\nhated it\t0\nnice one\t1\n")
    assert learn(path).describe()["labels"] == ["0", "1"]


@pytest.mark.parametrize("labels", [(True, False), np.array([True, False]), np.array(["a", "b"]), (1, 2), (0.5, 1.5)])
def test_labels_of_every_type_are_saved_and_loaded(labels, tmp_path):
    learn(zip(["good", "bad"], labels, strict=True)).save(tmp_path / "model")
    assert svmstruct.load(tmp_path / "model").predict(["good", "bad"]) == list(labels)


def test_a_third_column_without_a_header_is_not_taken_for_text(cli, write):
    write("wide", "".join(f"{y}\t{x}\tchecked\n" for x, y in EXAMPLES).replace("checked", "remark", 1))
    assert "wide:1: this row looks like data" in cli(*LEARN, "wide", "model", status=1).message
    cli(*LEARN, TRAIN, "model")
    assert "more columns than a label and a text" in cli("classify", "wide", "model", status=1).message


def test_folders(cli, write, tmp_path):
    for number, (text, label) in enumerate(EXAMPLES):
        write(f"train/{label}/{number}.txt", text)
    write("train/.DS_Store", b"\0"), write("new/one.txt", "Wunderbar\nund spannend")
    assert cli(*LEARN, "--json", "train", "model").json["examples"] == len(EXAMPLES)
    assert cli("classify", "--no-scores", "new", "model", "-").out == "positiv\tone.txt\n"
    cli("classify", "train", "model", "out")
    assert cli("evaluate", "--plugin", "multiclass", "--json", "train", "out").json["metrics"]["accuracy"] == 1
    write("train/stray.txt", "text")
    assert "stray.txt: the file has no label" in cli(*LEARN, "train", "model", status=1).message


def test_unlabelled_text_from_standard_input(cli, monkeypatch):
    cli(*LEARN, TRAIN, "model")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"wunderbar, klug\nleider langweilig\n")))
    assert cli("classify", "--no-scores", "-", "model", "-").out == "positiv\nnegativ\n"


def test_labels_with_tabs_and_line_ends_take_one_line(cli, write, tmp_path):
    learn([("one word", "a\tb"), ("another thing", "c\nd")], min_count=1).save(tmp_path / "model")
    result = cli("classify", "--json", write("test", "a b\tone word\nc d\tanother thing\n"), "model", "out")
    assert result.json["metrics"]["accuracy"] == 1
    assert [line.split("\t")[0] for line in (tmp_path / "out").read_text().splitlines()] == ["a b", "c d"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\tone two three\nb four five\nb\tsix seven eight\n", "train:2: the line has no label"),
        (
            "mood\treview\na\tone two three\na\tfour five six\nb\tso it goes\n",
            "train:1: 'mood / review' may be a header",
        ),
        ("1\t1:1\t2:1\n2\t1:1\toops\n", "train:2: expected index:value"),
        ("1\tx:1\n2\ty:1\n", "train:1: expected index:value"),
        ("(S (NP a) (VP b))\n", "--plugin pcfg"),
        ("The\tDT\ndog\tNN\n\nIt\tPRP\nran\tVBD\n", "--plugin tagger"),
        ("The DT\ndog NN\n, ,\n\nIt PRP\nran VBD\n", "--plugin tagger"),
    ],
)
def test_bad_documents(cli, write, content, message):
    write("train", content)
    assert message in cli(*LEARN, "train", "model", status=1).message


def test_a_damaged_state_is_refused():
    encoder = learn(EXAMPLES).state.encoder
    saved = encoder.save()
    saved["columns"][0][2]["idf"] = np.ones(1)
    with pytest.raises(svmstruct.InputError, match="damaged"):
        type(encoder).load(saved)


def test_reviews(workloads):
    model = learn(workloads / "reviews.train.tsv")
    assert svmstruct.classify(model, workloads / "reviews.test.tsv").metrics["accuracy"] >= 0.865
