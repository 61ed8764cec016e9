"""Patterns and lists of files, and fitting on files that the shards read themselves."""

import random
from pathlib import Path

import numpy as np
import pytest

import svmstruct
from helpers import data_sets
from helpers.reference import DATA
from svmstruct.workers.shards import spread


def cut(source, folder, count, separator="\n", header=False):
    """The examples of a file, in so many files."""
    blocks = [block for block in Path(source).read_text(encoding="utf-8").split(separator) if block.strip()]
    top = [blocks.pop(0)] if header else []
    for number, own in enumerate(np.array_split(np.array(blocks, object), count)):
        text = "".join(block + separator for block in [*top, *own])
        (folder / f"part{number:02}{Path(source).suffix}").write_text(text, encoding="utf-8")
    return str(folder / "part*")


def generated(plugin):
    def write(folder, count):
        data = data_sets.of_plugin(plugin, 0, 240)
        size = len(data.examples) // count
        for number in range(count):
            data.write(folder / f"part{number:02}", data.examples[number * size : (number + 1) * size])
        return str(folder / "part*")

    return write


def embedded(name, **how):
    return lambda folder, count: cut(DATA / name, folder, count, **how)


def named_tokens(folder, count):
    chance = random.Random(0)
    for number in range(count):
        words = [[chance.randrange(40) for _ in range(3)] for _ in range(20)]
        text = "".join("".join(f"T{word % 3}\tw={word}\tx={word % 7}\n" for word in own) + "\n" for own in words)
        (folder / f"part{number:02}.txt").write_text(text)
    return str(folder / "part*")


CASES = {
    "chain": ("chain", generated("chain"), {}),
    "chain-named-seen": ("chain", named_tokens, {"pairs": "seen", "order": 2, "edge_features": True}),
    "tagger": ("tagger", embedded("wortarten.train.conll", separator="\n\n"), {"min_count": 2}),
    "ner": ("ner", embedded("namen.train.conll", separator="\n\n"), {"pairs": "seen"}),
    "ner-records": ("ner", generated("ner"), {"feature_function": lambda words, i: {"length": str(len(words[i]))}}),
    "vectors": ("multiclass", generated("multiclass"), {"class_weight": "balanced"}),
    "texts": ("multiclass", embedded("filme.train.tsv"), {"pairs": "seen", "min_count": 2}),
    "table": ("multiclass", embedded("fruit.csv", header=True), {}),
    "sets": ("multilabel", generated("multilabel"), {"label_pairs": "tree"}),
    "sets-of-texts": ("multilabel", embedded("topics.train.tsv"), {"pairs": "seen"}),
}


@pytest.mark.parametrize("name, files, shards", [(name, *((2, 5), (5, 2))[len(name) % 2]) for name in CASES])
def test_merged_counts_give_the_problem_of_one_process(name, files, shards, tmp_path, monkeypatch):
    plugin, write, options = CASES[name]
    monkeypatch.setattr(spread, "_MOST", 10)
    pattern, options = write(tmp_path, files), options | {"learner": "crf"}
    whole = svmstruct.learn(pattern, plugin, tolerance=1e-6, **options)
    settled = {name: whole.options.get(name) for name in ("standardize", "bias")} | {"l2": whole.summary.l2}
    monkeypatch.setattr("svmstruct.api.learning.training_set", None)  # the main process must not read it all
    shared = svmstruct.learn(pattern, plugin, shards=shards, **options, **settled)
    assert shared.summary.examples == whole.summary.examples > 10
    assert shared.weight_names(range(len(shared.w))) == whole.weight_names(range(len(whole.w)))
    assert shared.summary.dual <= whole.summary.primal
    assert whole.summary.dual <= shared.summary.primal <= 1.002 * whole.summary.primal


@pytest.mark.parametrize(
    "options", [{}, {"learner": "crf", "l1": 0.1}, {"weights": [1, 0, 2] * 80}], ids=["svm", "lbfgs", "weights"]
)
def test_other_learners_and_checkpoints_on_files_that_shards_read(options, tmp_path):
    pattern = generated("multiclass")(tmp_path, 3)
    whole = svmstruct.learn(pattern, "multiclass", **options).summary
    options |= {"shards": 3, "checkpoint": tmp_path / "checkpoint"}
    svmstruct.learn(pattern, "multiclass", max_passes=3, **options)
    shared = svmstruct.learn(pattern, "multiclass", resume=True, **options).summary
    assert shared.primal == pytest.approx(whole.primal, rel=0.011)
    first = min(tmp_path.glob("part*"))
    first.write_text(first.read_text().replace("1:", "5:", 1))
    with pytest.raises(svmstruct.InputError, match="other data"):
        svmstruct.learn(pattern, "multiclass", resume=True, **options)


def test_a_stray_value_outside_the_sample_is_skipped(tmp_path, monkeypatch):
    monkeypatch.setattr(spread, "_MOST", 40)
    pattern = generated("multiclass")(tmp_path, 2)
    with min(tmp_path.glob("part*")).open("a") as file:
        file.write("1 0:-9999999 1:900 2:0.1 3:-4 4:1\n")
    model = svmstruct.learn(pattern, "multiclass", shards=2)
    assert 0.5 < model.state.encoder.standardization.scales[0] < 2


def test_a_pattern_is_its_files_end_to_end(cli, tmp_path):
    pattern, whole = cut(DATA / "namen.train.conll", tmp_path, 3, "\n\n"), DATA / "namen.train.conll"
    of_pattern, of_file = (cli("learn", "--plugin", "ner", "--json", data, "model").json for data in (pattern, whole))
    assert of_pattern["primal"] == of_file["primal"]
    assert of_pattern["shards"] == 1
    assert svmstruct.learn(sorted(tmp_path.glob("part*")), "ner").summary.primal == of_file["primal"]
    assert cli("classify", "--json", pattern, "model", "a").json == cli("classify", "--json", whole, "model", "b").json
    assert Path("a").read_text().split() == Path("b").read_text().split()
    assert "no difference" in cli("compare", pattern, "model", "model").out
    assert "would overwrite" in cli("classify", pattern, "model", "part01.conll", status=1).message
    assert cli("learn", "--plugin", "ner", "none*", "model", status=1).message == "none*: no file matches this pattern"


def test_predictions_for_several_tables_have_one_header(cli, tmp_path):
    pattern = cut(DATA / "fruit.csv", tmp_path, 2, header=True)
    cli("learn", "--plugin", "multiclass", pattern, "model")
    for data, output in [(pattern, "a.csv"), (DATA / "fruit.csv", "b.csv")]:
        cli("classify", data, "model", output)
    assert Path("a.csv").read_text() == Path("b.csv").read_text()


def test_a_file_whose_name_looks_like_a_pattern(cli, write):
    write("names1.conll", "not\nthis\n")
    write("names[1].conll", (DATA / "namen.train.conll").read_bytes())
    assert cli("learn", "--plugin", "ner", "--json", "names[1].conll", "model").json["examples"] > 10


@pytest.mark.parametrize("shards", [1, 2])
def test_errors_name_their_file(cli, write, shards):
    def message(plugin, first, second):
        write("a.data", first), write("b.data", second)
        return cli("learn", "--plugin", plugin, "--shards", shards, "*.data", "model", status=1).message

    assert message("multiclass", "1 1:1\n2 2:1\n", "1 1:1\n2 2:x\n").startswith("b.data:2:")
    rows = "".join(f"{number},{number % 3},{'ab'[number % 2]}\n" for number in range(8))
    assert "only one has the column 'depth'" in message(
        "multiclass", f"size,depth,label\n{rows}", f"size,width,label\n{rows}"
    )
    words = "the DET B-NP\nowl NOUN I-NP\n\nsees VERB B-VP\nit PRON B-NP\n"
    assert "--feature-columns" in message("tagger", words, "the B-NP\nowl I-NP\n\nsees B-VP\nit B-NP\n")


@pytest.mark.parametrize("shards", [1, 3])
def test_the_encoding_holds_for_every_file(write, shards):
    paths = [write(f"{name}.conll", "Köln B-LOC\nund O\n\nhier O\nKöln B-LOC\n".encode("cp1252")) for name in "ab"]
    model = svmstruct.learn(paths, "ner", encoding="cp1252", shards=shards)
    assert model.predict_one(["Köln"]) == ("B-LOC",)
