"""One data set gives the same examples in every container and spelling, and predictions go back into it."""

import json
import random

import pyarrow
import pyarrow.parquet
import pytest

import svmstruct
from helpers.containers import CONTAINERS, WRITERS, in_container, records_of
from helpers.corpora import COUNTINGS, TOOLS, counted, tags_of
from svmstruct.blocks import FramePath
from svmstruct_ner.schemes import Scheme
from svmstruct_words import read_tagged

FILLERS = ["and", "saw", "today", "near", "with", "für", "came", "😀", ",", '"', "#", "007"]
NAMES = {"PER": ["Ada", "Björn", "Cyril"], "LOC": ["Ulm", "Köln", "Rome"]}
TAGS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
TYPED = ["table.parquet", "stream.arrow", "table.feather"]


def random_corpus(seed):
    """For each text: its words, their tags, the text itself, and its spans in characters."""
    rng, corpus = random.Random(seed), []
    for number in range(12):
        words, spans = ["Note", "😀", "😀", "here"], []
        for _ in range(number % 4):
            kind = rng.choice(list(NAMES))
            name = rng.choices(NAMES[kind], k=rng.randint(1, 2))
            spans.append((kind, len(words), len(words) + len(name)))
            words += [*name, *rng.choices(FILLERS, k=rng.randint(1, 3))]
        pieces = [words[0] + "\r\n", *(word + " " for word in words[1:])]
        edges = [(len("".join(pieces[:start])), len("".join(pieces[:end])) - 1, kind) for kind, start, end in spans]
        corpus.append((words, tags_of(len(words), spans), "".join(pieces).strip(), edges))
    return corpus


def examples_in(data):
    path = FramePath.of(data) if hasattr(data, "columns") else data
    return [(list(x.words), list(y)) for x, y in read_tagged(path, scheme=Scheme("iob2"))]


def fits(tool, container):
    """A table has no nested fields, and Arrow no lists of both numbers and strings."""
    if tool == "Label Studio":
        return not container.endswith((".csv", ".tsv", ".xlsx"))
    return tool not in ("doccano", "type first") or container not in TYPED


def with_spans(corpus, tool, counting="characters"):
    return [TOOLS[tool](text, counted(text, spans, counting)) for _, _, text, spans in corpus]


def token_rows(corpus):
    tokens = [(number, *token) for number, one in enumerate(corpus) for token in zip(*one[:2], strict=True)]
    return [{"sentence_id": number, "word": word, "tag": tag} for number, word, tag in tokens]


SHAPES = {
    "lists": lambda corpus: [{"tokens": words, "ner_tags": tags} for words, tags, _, _ in corpus],
    "joined": lambda corpus: [{"tokens": " ".join(words), "tags": " ".join(tags)} for words, tags, _, _ in corpus],
    "text and tags": lambda corpus: [{"text": text, "labels": tags} for _, tags, text, _ in corpus],
    "rows": token_rows,
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_tool_and_counting_gives_the_same_examples(container, tmp_path):
    for seed, tool in enumerate(tool for tool in TOOLS if fits(tool, container)):
        for counting in COUNTINGS:
            corpus = random_corpus(f"{container} {seed} {counting}")
            found = examples_in(in_container(container, tmp_path, with_spans(corpus, tool, counting)))
            assert found == [one[:2] for one in corpus], (tool, counting)
    for shape, records in SHAPES.items():
        corpus = random_corpus(container + shape)
        assert examples_in(in_container(container, tmp_path, records(corpus))) == [one[:2] for one in corpus], shape


def learn(data, plugin="ner", **options):
    return svmstruct.learn(data, plugin, C=1000, qp="block", **options)


def parsed(records):
    """With the cells' lists, and their line ends as a reader of text has them."""

    def value(cell):
        if isinstance(cell, str) and cell.startswith("["):
            return json.loads(cell.replace("'", '"')) if "start" in cell else cell.replace("'", '"')
        return cell.replace("\r\n", "\n") if isinstance(cell, str) else cell

    return [{name: value(cell) for name, cell in record.items()} for record in records]


@pytest.mark.parametrize("container", WRITERS)
def test_spans_go_back_as_they_came(container, tmp_path):
    corpus, out = random_corpus(container), tmp_path / f"out-{container}"
    path = in_container(container, tmp_path, with_spans(corpus, "Rasa", "utf-16"))
    assert svmstruct.classify(learn(path), path, out).metrics["f1"] == 1
    assert parsed(records_of(out)) == parsed(records_of(path))
    assert svmstruct.evaluate(path, out, "ner").metrics["f1"] == 1


@pytest.mark.parametrize("container", WRITERS)
def test_rows_of_tokens_get_a_further_field(container, tmp_path):
    rows, out = token_rows(random_corpus(container)), tmp_path / f"out-{container}"
    path = in_container(container, tmp_path, rows)
    svmstruct.classify(learn(path, "tagger"), path, out)
    written = records_of(out)
    assert [(one["word"], one["tag"], one["prediction"]) for one in written] == [
        (one["word"], one["tag"], one["tag"]) for one in rows
    ]
    assert svmstruct.evaluate(path, out, "tagger").metrics["accuracy"] == 1


@pytest.mark.parametrize("counting", COUNTINGS)
def test_new_texts_get_the_offsets_of_training(counting, tmp_path):
    corpus = random_corpus(counting)
    records = with_spans(corpus, "doccano", counting)
    learn(in_container("lines.jsonl", tmp_path, records)).save(tmp_path / "model")
    new = in_container("array.json", tmp_path, [{"text": one["text"]} for one in records])
    assert svmstruct.classify(svmstruct.load(tmp_path / "model"), new, tmp_path / "out.json").metrics is None
    assert records_of(tmp_path / "out.json") == records


def test_label_studio_s_tasks_go_back_as_tasks(tmp_path):
    tasks = with_spans(random_corpus(0), "Label Studio")
    path = in_container("array.json", tmp_path, [*tasks, tasks[1] | {"annotations": []}])
    model = learn(path)
    assert (model.summary.examples, model.options.text_field) == (len(tasks), "data.text")
    svmstruct.classify(model, path, tmp_path / "out.json")
    assert records_of(tmp_path / "out.json") == [*tasks, tasks[1]]
    assert svmstruct.evaluate(path, tmp_path / "out.json", "ner").metrics["f1"] == 1


def test_the_names_in_parquet_s_metadata_serve_other_files_too(tmp_path):
    records = [{"tokens": words, "ner_tags": list(map(TAGS.index, tags))} for words, tags, _, _ in random_corpus(0)]
    about = {"info": {"features": {"ner_tags": {"feature": {"names": TAGS}}}}}
    table = pyarrow.Table.from_pylist(records).replace_schema_metadata({"huggingface": json.dumps(about)})
    pyarrow.parquet.write_table(table, named := tmp_path / "hub.parquet")
    plain = in_container("lines.jsonl", tmp_path, records)
    for model in (learn(named), learn(plain, tag_names=TAGS)):
        for test, out in [(named, "out.parquet"), (named, "out.jsonl"), (plain, "out.jsonl")]:
            metrics = svmstruct.classify(model, test, tmp_path / out).metrics
            assert (set(metrics["per_type"]), metrics["accuracy"]) == (set(NAMES), 1)
            assert records_of(tmp_path / out) == records
            names = {} if test is named else {"tag_names": TAGS}
            assert svmstruct.evaluate(test, tmp_path / out, "ner", **names).metrics["f1"] == 1


@pytest.mark.parametrize("container", ["array.json", "json-cells.csv", "book.xlsx", "table.parquet"])
def test_ranked_taggings_are_read_back(container, tmp_path):
    path = in_container(container, tmp_path, SHAPES["lists"](random_corpus(0)))
    learn(path).save(tmp_path / "model")
    svmstruct.classify(svmstruct.load(tmp_path / "model", k_best=2), path, out := tmp_path / f"out-{container}")
    assert svmstruct.evaluate(path, out, "ner").metrics["f1"] == 1


def test_a_data_frame_is_learnt_and_scored(tmp_path):
    for records in (with_spans(random_corpus(0), "doccano"), token_rows(random_corpus(0))):
        frame = in_container("frame", tmp_path, records)
        assert svmstruct.classify(learn(frame), frame, tmp_path / "out.jsonl").metrics["f1"] == 1
        assert len(records_of(tmp_path / "out.jsonl")) == len(records)
