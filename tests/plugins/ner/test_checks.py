"""What was read is checked, and following an error's advice gives the right result."""

import json
import re

import openpyxl
import pytest

import svmstruct
from helpers.containers import records_of
from helpers.corpora import LAYOUTS, counted, tags_of
from svmstruct import InputError
from svmstruct_ner.schemes import Scheme
from svmstruct_words import mentions, read_tagged

CORPUS = [
    (["Ada", "Berg", "came", "to", "Ulm"], [("PER", 0, 2), ("LOC", 4, 5)]),
    (["in", "Bad", "Elm", "sings", "Bo"], [("LOC", 1, 3), ("PER", 4, 5)]),
    (["there", "sleeps", "Cy", "today"], [("PER", 2, 3)]),
]
SENTENCES = [(words, tags_of(len(words), spans), spans) for words, spans in CORPUS]
EXPECTED = [(words, tags) for words, tags, _ in SENTENCES]
PLAIN = LAYOUTS["plain.conll"](SENTENCES)
RECORDS = [json.loads(line) for line in LAYOUTS["doccano.jsonl"](SENTENCES).splitlines()]
LISTS = [{"tokens": words, "ner_tags": tags} for words, tags in EXPECTED]
IOB2 = Scheme("iob2")


@pytest.fixture
def jsonl(write):
    return lambda records, name="data.jsonl": write(name, "".join(json.dumps(one) + "\n" for one in records))


def read(path, **choices):
    return [(list(x.words), list(y)) for x, y in read_tagged(path, scheme=IOB2, **choices)]


def marked(path, **choices):
    examples = read_tagged(path, scheme=IOB2, **choices)
    return ["".join(x.words[one.start : one.end]) for x, y in examples for one in sorted(mentions(y, IOB2))]


def learn(data, plugin="ner", **options):
    return svmstruct.learn(data, plugin, C=1000, qp="block", **options)


@pytest.mark.parametrize("counting", ["characters", "utf-16", "inclusive", "from-1"])
def test_without_spaces_a_span_s_own_text_settles_its_offsets(counting, jsonl):
    text = "🐈小猫在南京睡觉了"
    [(start, end, kind)] = counted(text, [(4, 6, "LOC")], counting)
    assert marked(jsonl([{"text": text, "spans": [{"start": start, "end": end, "label": kind, "text": "南京"}]}])) == [
        "南京"
    ]


def test_offsets_that_nothing_settles_are_a_stop(jsonl):
    path = jsonl([{"text": "🐈小猫在南京睡觉了", "label": [[5, 7, "LOC"]]}])
    with pytest.raises(InputError, match=r"UTF-16.*--offsets characters or --offsets utf-16"):
        read(path)
    assert marked(path, offsets="utf-16") == ["南京"]
    assert svmstruct.classify(learn(path, offsets="utf-16"), path).metrics["f1"] == 1


def test_a_span_that_is_not_its_own_text_is_a_stop(jsonl):
    path = jsonl([{"text": "Ada came", "spans": [{"start": 0, "end": 3, "label": "PER", "text": "Bo"}]}])
    with pytest.raises(InputError, match=r"jsonl:1: .* is 'Ada', but its own text is 'Bo'.*--offsets characters"):
        read(path)
    assert marked(path, offsets="characters") == ["Ada"]


def test_suffixes_are_not_taken_for_inclusive_ends(jsonl, notices):
    texts = ["Lunds park", "Lunds hamn", "Lundens park", "Lund idag"] * 5
    read(jsonl([{"text": text, "label": [[0, 4, "LOC"]]} for text in texts]))
    assert "15 of the spans cut a token" in notices.text


def test_spans_within_a_script_without_spaces_need_a_tokeniser(jsonl):
    path = jsonl([{"text": "ฉันไปตลาดเมื่อวานตอนบ่าย", "label": [[5, 9, "LOC"]]}] * 5)
    with pytest.raises(InputError, match="--tokenizer characters"):
        read(path)
    assert marked(path, tokenizer="characters") == ["ตลาด"] * 5


def test_tokens_with_offsets_in_other_units(jsonl):
    tokens = [{"text": "🐈", "start": 0, "end": 2}, {"text": "Ada", "start": 3, "end": 6}]
    assert marked(jsonl([{"text": "🐈 Ada", "tokens": tokens, "spans": [{"start": 3, "end": 6, "label": "P"}]}])) == [
        "Ada"
    ]


def test_records_without_an_answer_are_predicted_but_not_learnt_or_scored(jsonl, tmp_path, notices):
    text = RECORDS[0]["text"]
    path = jsonl([{"text": text, "label": None}, *RECORDS, {"text": text}, {"text": "it rains", "label": []}])
    learn(path).save(tmp_path / "model")
    assert "left out 2 records without an answer" in notices.text
    for output in ("jsonl", "markup", "tags"):
        model = svmstruct.load(tmp_path / "model", output=output)
        assert svmstruct.classify(model, path, tmp_path / "out.jsonl").metrics["f1"] == 1
        assert svmstruct.evaluate(path, tmp_path / "out.jsonl", "ner").metrics["f1"] == 1
    assert records_of(tmp_path / "out.jsonl")[0]["label"] == RECORDS[0]["label"]


def test_an_empty_list_of_annotations_is_an_answer_outside_label_studio(jsonl, tmp_path):
    spans = [{"start": 0, "end": 3, "label": "PER"}]
    records = [{"text": "Ada came", "annotations": spans}, {"text": "it rains", "annotations": []}]
    model = learn(path := jsonl(records))
    svmstruct.classify(model, path, tmp_path / "out.jsonl")
    assert (model.summary.examples, records_of(tmp_path / "out.jsonl")) == (2, records)


def test_prodigy_s_rejected_spans_and_single_decisions(jsonl, notices):
    spans = [{"start": 0, "end": 3, "label": "PER"}, {"start": 4, "end": 8, "label": "PER", "answer": "reject"}]
    whole = {"text": "Ada came", "spans": spans, "answer": "accept"}
    single = {"text": "Ada saw Bo", "spans": spans[:1], "answer": "accept", "_is_binary": True}
    assert marked(jsonl([whole, single, {"text": "it rains", "answer": "accept"}])) == ["Ada"]
    assert "1 records accept or reject single spans" in notices.text
    with pytest.raises(InputError, match="single spans"):
        read(jsonl([single]))


@pytest.mark.parametrize("train", ["records", "columns"])
@pytest.mark.parametrize("withheld", [None, [], -1, "_"])
def test_withheld_tags_and_other_layers_are_not_scored(train, withheld, jsonl, write, tmp_path):
    model = learn(jsonl(LISTS) if train == "records" else write("train.conll", PLAIN))
    records = [{"tokens": words, "chunk_tags": ["B-NP"] * len(words)} for words, _ in EXPECTED]
    for record in records if withheld is not None else ():
        record["ner_tags"] = withheld and [withheld] * len(record["tokens"])
    assert svmstruct.classify(model, jsonl(records, "test.jsonl"), tmp_path / "out.jsonl").metrics is None
    field = "tags" if train == "columns" and withheld is None else "ner_tags"
    assert records_of(tmp_path / "out.jsonl") == [
        record | {field: tags} for record, (_, tags) in zip(records, EXPECTED, strict=True)
    ]


def test_tokens_marked_minus_100_are_dropped_and_written_back(jsonl, write, tmp_path):
    names = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
    padded = [(["[CLS]", *words, "[SEP]"], [-100, *map(names.index, tags), -100], None) for words, tags in EXPECTED]
    records = [{"tokens": words, "ner_tags": tags} for words, tags, _ in padded]
    for path in (write("data.conll", LAYOUTS["plain.conll"](padded)), jsonl(records)):
        assert [words for words, _ in read(path)] == [words for words, _ in EXPECTED]
        assert svmstruct.classify(learn(path, tag_names=names), path, tmp_path / "out").metrics["f1"] == 1
        assert svmstruct.evaluate(path, tmp_path / "out", "ner", tag_names=names).metrics["f1"] == 1
    assert (tmp_path / "out").read_text() == path.read_text()


def test_tags_on_the_tokens_themselves(jsonl, tmp_path):
    records = [{"tokens": [{"text": one, "pos": tag} for one, tag in zip(*pair, strict=True)]} for pair in EXPECTED]
    svmstruct.classify(learn(path := jsonl(records), "tagger"), path, tmp_path / "out.jsonl")
    assert records_of(tmp_path / "out.jsonl") == records


@pytest.mark.parametrize("row", ['"{}"\t"{}"', '"{}" "{}"', "'{}' '{}'", " {} \t {} "])
def test_quoted_and_padded_cells(row, write, tmp_path):
    path = write("data", re.sub(r"(.+)\t(.+)", lambda match: row.format(*match.groups()), PLAIN))
    assert read(path) == EXPECTED
    assert svmstruct.classify(learn(path), path, tmp_path / "out").metrics["f1"] == 1
    assert svmstruct.evaluate(path, tmp_path / "out", "ner").metrics["f1"] == 1


def test_quotes_as_tokens(write):
    for text in ['"\tQ\nso\tA\n', '""""\tQ\nso\tA\n', '"\\"" "Q"\n"so" "A"\n']:
        assert read(write("data", text)) == [(['"', "so"], ["Q", "A"])]


def test_padded_types_and_tokens_of_records(jsonl):
    spans = [one | {"label": [[start, end, f'"{kind}" '] for start, end, kind in one["label"]]} for one in RECORDS]
    lists = [{name: [f" {value}" for value in values] for name, values in one.items()} for one in LISTS]
    assert read(jsonl(spans)) == read(jsonl(lists)) == EXPECTED


@pytest.mark.parametrize("spell", [" ".join, str])
def test_a_sentence_is_not_taken_for_a_word(spell, write):
    text = "".join(f"{spell(words)}\t{spell(tags)}\n" for words, tags in EXPECTED)
    with pytest.raises(InputError, match="put the header tokens, tags"):
        read(write("data.tsv", text))
    with pytest.raises(InputError, match=r"looks like a whole sentence.*put the header tokens, tags"):
        read(write("data.csv", '"' + text.replace("\t", '","').replace("\n", '"\n"')[:-1]))
    assert read(write("data.tsv", "tokens\ttags\n" + text)) == EXPECTED


@pytest.mark.parametrize("options", [{}, {"repair_tags": True}, {"outside": "*"}])
def test_stacked_and_bracketed_tags_are_named(options, write):
    stacked = PLAIN.replace("I-PER", "I-PER|B-LOC")
    with pytest.raises(InputError, match=r"'I-PER\|B-LOC' is stacked"):
        learn(write("data", stacked), **options)
    with pytest.raises(InputError, match="as in CoNLL-2012"):
        learn(write("data", "Ada (PER*\nBerg *)\ncame *\n"), **options)


@pytest.mark.parametrize("layout", ["plain.conll", "header.tsv", "tokens.csv", "ids.tsv", "plus.conllup"])
def test_a_blank_line_after_every_line(layout, write):
    for line_end in ("\r\r\n", "\n\n"):
        assert read(write(layout, LAYOUTS[layout](SENTENCES).replace("\n", line_end))) == EXPECTED


def test_tokens_that_all_stand_alone_are_a_stop(write):
    path = write("data", "Ada B-PER\n\ncame O\n\n" * 10)
    with pytest.raises(InputError, match=r"CR CR LF.*--format columns"):
        read(path)
    assert len(read(path, format="columns")) == 20


def test_titles_and_stray_empty_rows_among_rows_with_ids(write):
    lines = LAYOUTS["tokens.csv"](SENTENCES).splitlines()
    assert read(write("data.csv", "\n".join(["Our names,,", ",,", *lines[:3], ",,", *lines[3:]]))) == EXPECTED


def test_empty_rows_part_the_sentences_of_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    for line in ["word\ttag", *PLAIN.splitlines()]:
        book.active.append(line.split())
    book.save(path := tmp_path / "data.xlsx")
    svmstruct.classify(learn(path), path, tmp_path / "out.xlsx")
    assert read(path) == read(tmp_path / "out.xlsx", tag_column="prediction") == EXPECTED
    assert svmstruct.evaluate(path, tmp_path / "out.xlsx", "ner").metrics["f1"] == 1


def test_a_table_of_classes_names_its_plugin(write):
    with pytest.raises(InputError, match="--plugin multiclass"):
        learn(write("data.csv", "text,label\nthe soup is cold,bad\nthe tea is fine,good\n"))


def test_a_list_that_cannot_be_parsed_is_not_split_into_words(write):
    path = write("data.tsv", "tokens\ttags\n['Ada', 'came']\t['B-PER', 'O']\n['Bo', 'left'\t['B-PER', 'O']\n")
    with pytest.raises(InputError, match=r"tsv:3: tokens looks like a list, but is cut off"):
        read(path)


def test_an_annotator_who_found_nothing_has_answered(write):
    rows = ["Annotator,Text,Label", '1,Ada came,"[{""start"": 0, ""end"": 3, ""labels"": [""PER""]}]"', "1,it rains,"]
    found = read(write("data.csv", "\n".join([*rows, ",Bo left,"])))
    assert found == [(["Ada", "came"], ["B-PER", "O"]), (["it", "rains"], ["O", "O"])]


def test_the_answer_is_found_beside_the_classes_of_a_text(jsonl):
    assert read(jsonl([{"text": one["text"], "labels": ["news"], "ents": one["label"]} for one in RECORDS])) == EXPECTED
    assert read(jsonl([one | {"text": " ".join(one["tokens"]), "labels": ["news"]} for one in LISTS])) == EXPECTED


def test_offsets_count_the_spaces_that_open_a_cell(write):
    rows = ['  Ada B came to us,"[[2,7,""P""]]"', 'Bo came,"[[0,2,""P""]]"']
    assert marked(write("data.csv", "\n".join(["text,label", *rows]))) == ["AdaB", "Bo"]
    assert marked(write("data.csv", 'id, text, label\n1, Bo came, "[[0,2,""P""]]"\n')) == ["Bo"]
