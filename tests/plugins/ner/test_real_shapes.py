"""Files in the shapes that people bring, beyond the plain layouts of test_layouts.py."""

import json
import random
import select
import subprocess
import sys

import pytest

import svmstruct
from helpers.corpora import LAYOUTS, tags_of
from svmstruct import InputError
from svmstruct_ner import entities
from svmstruct_words import read_tagged

CORPUS = [
    (["Ada", "von", "Berg", "kam", "nach", "Ulm"], [("PER", 0, 3), ("LOC", 5, 6)]),
    (["in", "Bad", "Elm", "singt", "Bo"], [("LOC", 1, 3), ("PER", 4, 5)]),
    (["dort", "schläft", "Cy", "Berg", "gern"], [("PER", 2, 4)]),
]
SENTENCES = [(words, tags_of(len(words), spans), spans) for words, spans in CORPUS]
NAMES = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]


def columns(cells_of, sentences=SENTENCES):
    text = ""
    for words, tags, _ in sentences:
        for number, (word, tag) in enumerate(zip(words, tags, strict=True), 1):
            text += "\t".join(map(str, cells_of(number, word, tag))) + "\n"
        text += "\n"
    return text


def learn(data, plugin="ner", **options):
    return svmstruct.learn(data, plugin, C=100, qp="block", **options)


def supports(model, path):
    return {kind: row["support"] for kind, row in svmstruct.classify(model, path).metrics["per_type"].items()}


def test_numbered_tags_need_their_names(write):
    path = write("ids.conll", columns(lambda number, word, tag: [word, NAMES.index(tag)]))
    with pytest.raises(InputError, match=r"B and I cannot be paired.*--tag-names.*--scheme plain"):
        learn(path)
    assert set(supports(learn(path, scheme="plain"), path)) == set("1234")
    model = learn(path, tag_names=",".join(NAMES))
    assert supports(model, path) == {"PER": 3, "LOC": 2}
    assert model.predict_one(CORPUS[1][0]) == ("0", "3", "4", "0", "1")


def test_numbered_tags_of_json_stay_numbers(write, tmp_path):
    records = [{"tokens": words, "ner_tags": list(map(NAMES.index, tags))} for words, tags, _ in SENTENCES]
    path = write("hub.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    svmstruct.classify(learn(path, tag_names=NAMES), path, tmp_path / "out")
    assert list(map(json.loads, (tmp_path / "out").read_text().splitlines())) == records


def test_a_wrong_scheme_is_a_stop(write):
    path = write("bioes.conll", LAYOUTS["plain.conll"]([(w, tags_of(len(w), s, "bioes"), s) for w, s in CORPUS]))
    with pytest.raises(InputError, match="the scheme is wrong"):
        learn(path, scheme="iob2")


def test_nested_layers_are_a_stop(write):
    path = write(
        "nested.tsv", columns(lambda number, word, tag: [number, word, tag, "B-LOC" * (word == "Berg") or "O"])
    )
    with pytest.raises(InputError, match=r"columns 3 and 4 .* --tag-column"):
        learn(path)
    assert supports(learn(path, tag_column=3), path) == {"PER": 3, "LOC": 2}


def test_chunks_before_entities_are_an_input(write, notices):
    learn(write("news.conll", columns(lambda number, word, tag: [word, "B-NP" if word.istitle() else "B-VP", tag])))
    assert "1 (word), 2 (input), 3 (tag)" in notices.text


def test_a_column_that_gives_the_tags_away(write, notices):
    rng = random.Random(0)

    def noise():
        sentences = [(["".join(rng.choices("abcdefgh", k=6)) for _ in range(5)], rng.randrange(5)) for _ in range(30)]
        marked = [(words, tags_of(5, [("PER", at, at + 1)]), None) for words, at in sentences]
        return columns(lambda number, word, tag: [number, word, tag, "-" if tag == "O" else "seen"], marked)

    train, test = write("train", noise()), write("test", noise())
    assert svmstruct.classify(learn(train), test).metrics["f1"] < 0.4
    assert "column 4 gives the tags away" in notices.text
    assert svmstruct.classify(learn(train, feature_columns=4), test).metrics["f1"] == 1


def test_constant_columns_are_no_inputs(write, tmp_path):
    model = learn(write("filler.conll", columns(lambda number, word, tag: [word, "X", "-", tag])))
    svmstruct.classify(model, write("raw.txt", "in Bad Elm singt Bo\n"), tmp_path / "out")
    assert (tmp_path / "out").read_text().split()[1::2] == SENTENCES[1][1]


def test_tags_under_a_key_of_misc_name_their_option(write):
    with pytest.raises(InputError, match="--tag-column MISC:NER"):
        learn(write("misc.conllu", LAYOUTS["misc.conllu"](SENTENCES)))


@pytest.mark.parametrize(
    ("text", "lengths"),
    [
        ("ein/D Tag/N geht/V\nder/D Mond/N kommt/V\n", [3, 3]),
        ("# X\nlos V\n\n#gut H\nso A\n#2 H\n", [2, 3]),
        ("ein\tD\n \tS\nTag\tN\n\nder\tD\nMond\tN\n", [3, 2]),
    ],
)
def test_no_token_is_dropped(write, text, lengths):
    assert [len(sentence) for sentence, _ in read_tagged(write("data", text))] == lengths


def test_written_conllu_is_valid(cli, write):
    rows = ["1-2\tzum" + "\t_" * 8, "1\tzu\t_\tADP" + "\t_" * 5 + "\tConfidence=1", "2\tdem\t_\tDET" + "\t_" * 6]
    path = write("range.conllu", "# sent_id = a\n" + "\n".join(rows) + "\n\n")
    cli("learn", "--plugin", "tagger", "--learner", "crf", path, "model")
    blocks = cli("classify", "--probabilities", "--k-best", 2, path, "model", "-").out.strip().split("\n\n")
    assert [block.splitlines()[0] for block in blocks] == ["# sent_id = a", "# sent_id = a-2"]
    for block in blocks:
        *comments, first, second, third = block.splitlines()
        assert all(line.startswith("#") for line in comments) and first == rows[0]
        assert second.count("Confidence=") == third.count("Confidence=") == 1


def test_segmenting_chinese(cli, write):
    texts = ["小猫 喜欢 鱼", "我 看 大海边 的 船", "小猫 看 鱼", "我 喜欢 大海边"]
    text = ""
    for words in map(str.split, texts):
        tags = "".join("S" if len(word) == 1 else "B" + "M" * (len(word) - 2) + "E" for word in words)
        text += "".join(f"{char}\t{tag}\n" for char, tag in zip("".join(words), tags, strict=True)) + "\n"
    cli("learn", "--plugin", "ner", "-c", 100, "--qp", "block", write("words.conll", text), "model")
    assert sum(supports(svmstruct.load("model"), "words.conll").values()) == 14
    raw = write("raw.txt", "".join(line.replace(" ", "") + "\n" for line in texts))
    assert cli("classify", "--output", "segmented", raw, "model", "-").out.splitlines() == texts


def test_rejected_overlapping_and_cutting_spans(write, notices):
    records = [
        {
            "text": "Ada Berg kam",
            "spans": [{"start": 0, "end": 8, "label": "PER"}, {"start": 4, "end": 8, "label": "X"}],
        },
        {"text": "nach Ulmen", "spans": [{"start": 5, "end": 8, "label": "LOC"}]},
        {"text": "nach Hause", "spans": [{"start": 0, "end": 4, "label": "BAD"}], "answer": "reject"},
    ]
    path = write("export.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    assert supports(learn(path), path) == {"PER": 1, "LOC": 1, "X": 1}
    for notice in ["1 of the spans cut a token", "1 of the spans overlap", "reject or ignore: 1"]:
        assert notice in notices.text


def test_fields_can_be_named(write):
    path = write("own.jsonl", '{"body": "Ada kam", "marks": [[0, 3, "PER"]]}\n{"body": "es kam", "marks": []}\n')
    with pytest.raises(InputError, match="--text-field"):
        learn(path)
    assert supports(learn(path, text_field="body", label_field="marks"), path) == {"PER": 1}


def test_a_span_outside_its_text_names_its_line(write):
    path = write("bad.jsonl", '{"text": "Ada", "label": [[0, 3, "PER"]]}\n{"text": "Bo", "label": [[0, 3, "PER"]]}\n')
    with pytest.raises(InputError, match=r"bad\.jsonl:2: the span"):
        learn(path)


def test_python_takes_texts_with_spans():
    pairs = [("Ada Berg kam nach Ulm.", [(0, 8, "PER"), (18, 21, "LOC")]), ("Es regnet.", [])]
    model = learn(pairs)
    assert [(one.start, one.end, one.type) for one in entities(model, pairs[0][0])] == pairs[0][1]
    assert model.evaluate(pairs).metrics["f1"] == 1


def test_json_lines_are_answered_one_by_one_on_a_pipe(write, tmp_path):
    learn(write("train.jsonl", LAYOUTS["doccano.jsonl"](SENTENCES))).save(tmp_path / "model")
    command = [sys.executable, "-m", "svmstruct", "classify", "-", tmp_path / "model", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for number in range(2):
            print(json.dumps({"id": number, "text": "in Bad Elm singt Bo"}), file=process.stdin, flush=True)
            assert select.select([process.stdout], [], [], 120)[0], "the answer waits for more input"
            assert json.loads(process.stdout.readline())["label"] == [[3, 10, "LOC"], [17, 19, "PER"]]


def test_the_tokeniser_of_training_is_remembered(tmp_path):
    pairs = [("Ada kam.", [(0, 3, "PER")]), ("Es regnet.", [])]
    learn(pairs, tokenizer="whitespace").save(tmp_path / "named")
    assert len(svmstruct.load(tmp_path / "named").predict_one("Ada kam.")) == 2
    learn(pairs, tokenizer=lambda line: line.split()).save(tmp_path / "own")
    with pytest.raises(InputError, match="give it again with --tokenizer"):
        svmstruct.load(tmp_path / "own").predict_one("Ada kam.")
