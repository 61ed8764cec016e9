"""What newcomers get wrong in plugins, calls and files is named, and never passes for a result."""

import copy
import itertools
import pickle

import numpy as np
import pytest

import svmstruct
from helpers.kept_models import open_model
from helpers.plugins import plugin
from helpers.reference import DATA, class_problem, class_psi
from svmstruct.blocks import read_lines
from svmstruct.testing import check
from svmstruct_classic import commands
from svmstruct_ner import entities

WITHOUT_C = plugin(psi=class_psi, outputs=lambda: "ab")


def test_an_unreachable_gold_output_costs_the_certificate(notices):
    summary = svmstruct.learn(class_problem(), WITHOUT_C, C=1000, qp="block").summary
    assert not summary.certified and summary.gap is None and "exceeds its bound" in notices.text


def test_the_crf_refuses_an_unreachable_gold_output():
    with pytest.raises(svmstruct.PluginError, match=r"outputs leaves out the gold output \(example \d+\)"):
        svmstruct.learn(class_problem(), WITHOUT_C, learner="crf")


def test_endless_outputs_are_cut_short():
    endless = plugin(psi=lambda y: {"y": y}, outputs=lambda: itertools.count())
    with pytest.raises(svmstruct.PluginError, match="more than the limit of 1,000,000"):
        svmstruct.learn([("x", 1)], endless)
    assert not check(endless, [("x", 1)]).failed


def test_an_unmarked_loss_and_a_wrong_argument_are_named(cli, write):
    marked = "import svmstruct\n@svmstruct.hookimpl\n"
    flags = ["learn", "--plugin", "multiclass", "--qp", "block", DATA / "fruit.csv", "model", "--plugin"]
    unmarked = cli(*flags, write("a.py", marked + "def describe(): ...\ndef loss(): ..."), status=1)
    assert "loss is named as a hook" in unmarked.message
    wrong = cli(*flags, write("b.py", marked + "def loss(y, ybar): ..."), status=1)
    assert wrong.message == "b.py: the hook loss has no argument 'ybar'; it may take state, y, y_hat, x"
    assert "did you mean b.py?" in cli(*flags, "b", status=2).message
    assert "did you mean --learner crf?" in cli(*flags, "crf", status=2).message


def test_columns_with_other_tags_are_not_read_as_prose(cli, write):
    cli("learn", "--plugin", "tagger", "--qp", "block", write("train", "The DT\ndog NN\n\n"), "model")
    result = cli("classify", "--json", write("test", "The DET\ndog NOUN\n\n" * 3), "model")
    assert result.json["examples"] == 3 and result.json["metrics"]["accuracy"] == 0
    assert "reading this as plain text" in cli("classify", write("short", "The DET\n"), "model").err


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.predict(np.ones(3)), "must be a vector"),
        (lambda model: svmstruct.classify("test", model), "takes a Model first"),
        (lambda model: model.evaluate("test"), "takes \\(x, y\\) pairs"),
        (lambda model: svmstruct.evaluate(["a"], ["a"], "multiclass"), "paths of files"),
        (lambda model: entities(model, "Bach"), "plugin ner"),
        (lambda model: svmstruct.learn(class_problem(), "multiclass", warm_start=model.w), "Model.assemble"),
        (lambda model: svmstruct.learn(class_problem(), "multiclass", weights=2), "a number for each example"),
        (lambda model: svmstruct.learn(class_problem(), "multiclass", weights={"a": 2}), "a number for each example"),
        (lambda model: svmstruct.learn(class_problem(), "multiclass", checkpoint=True), "--checkpoint"),
        (lambda model: svmstruct.learn(class_problem(), "multiclass", resume="maybe"), "True or False"),
    ],
)
def test_a_wrong_call_gets_our_own_error(call, message):
    with pytest.raises(svmstruct.Error, match=message):
        call(open_model("multiclass-vectors"))


def test_tune_makes_small_what_the_scorer_says():
    class Errors(svmstruct.Scorer):
        lower_is_better, count = ("errors",), 0.0

        def add(self, y, y_hat):
            self.count += y != y_hat

        def metrics(self):
            return {"errors": self.count}

    data, grid = class_problem(count=60), {"C": [1e-3, 1e3]}
    skewed = [(x + 3, y) for x, y in data]
    layers = ["multiclass", plugin(scorer=lambda: Errors())]
    tuned = svmstruct.tune(skewed, layers, dev=skewed, grid=grid, metric="errors")
    assert tuned.rows[0]["errors"] > tuned.rows[1]["errors"] and tuned.best["C"] == 1e3
    with pytest.raises(svmstruct.PluginError, match="scorer must return a"):
        svmstruct.learn(data, ["multiclass", plugin(scorer=lambda: print)], qp="block").evaluate(data)


@pytest.mark.parametrize(
    "costs",
    [
        'Costs\n,a,b\na,0,"1,5"\nb,2,0\n',
        ";a;b;\r\r\na;0;1,5;\r\r\nb;2;0;\r\r\n",
        "\ta\tb\na\t0\t1,5\nb\t2\t0\n",
        "b,a,\n1.5,0,a\n0,2,b\n",
        ",a,b,remark\na,0,1.5,\nb,2,0,dear\n",
        ",A,B,remark\na,0,1.5,ok\nb,2,0,ok\n",
    ],
)
def test_side_files_as_spreadsheets_write_them(write, costs):
    examples, options = [([1.0], "a"), ([-1.0], "b")], {"C": 0.1, "qp": "block"}
    found = svmstruct.learn(examples, "multiclass", costs=write("c", costs), weights=write("w", "0,5\n1\n"), **options)
    clean = svmstruct.learn(examples, "multiclass", costs=[[0, 1.5], [2, 0]], weights=[0.5, 1], **options)
    assert found.summary.primal == clean.summary.primal


def test_doubled_carriage_returns_end_one_line(write):
    assert list(read_lines(write("f", "a\r\r\n\r\r\nb\r\rc"))) == list(enumerate(["a", "", "b", "", "c"], 1))


@pytest.mark.parametrize(
    ("model", "file", "reader"),
    [
        ("tagger-conllu", "fruit.csv", "multiclass"),
        ("tagger-conllu", "filme.test.tsv", "multiclass"),
        ("multiclass-text", "wortarten.test.conll", "tagger"),
        ("multiclass-text", "toy.test.trees", "pcfg"),
        ("multiclass-table", "weather.test.dat", "chain"),
    ],
)
def test_a_model_names_the_plugin_for_a_foreign_file(model, file, reader):
    with pytest.raises(svmstruct.InputError, match=rf":\d+: .*--plugin {reader}"):
        svmstruct.classify(open_model(model), DATA / file)


@pytest.mark.parametrize(
    ("learn", "classify"),
    [(commands.multiclass_learn, commands.multiclass_classify), (commands.hmm_learn, commands.hmm_classify)],
)
def test_the_drop_in_commands_take_feature_two_billion(write, tmp_path, learn, classify):
    data, model, out = write("data", "1 qid:1 1:1\n2 qid:2 2000000000:1\n"), tmp_path / "model", tmp_path / "out"
    assert learn(["-c", "100", str(data), str(model)]) == 0 == classify([str(data), str(model), str(out)])
    assert [line.split()[0] for line in out.read_text().splitlines()] == ["1", "2"]


@pytest.mark.parametrize(
    ("given", "meant"), [("false", False), ("No", False), ("0", False), ("true", True), (0, False)]
)
def test_a_word_for_a_switch_means_what_it_says(given, meant):
    assert svmstruct.learn([([{"a": 1}, {"b": 1}], "AB")], "chain", boundary=given).options.boundary is meant


def test_any_zip_but_a_model_is_test_data(cli, write):
    np.savez("points.npz", x=np.array([1.0, -1.0]))
    source = """
import numpy as np, svmstruct
read_examples = svmstruct.hookimpl(lambda path: [(x, int(x)) for x in np.load(path)["x"]])
psi = svmstruct.hookimpl(lambda x, y: np.array([x * y]))
outputs = svmstruct.hookimpl(lambda: [-1, 1])
"""
    signs = write("signs.py", source)
    cli("learn", "--plugin", signs, "points.npz", "model")
    assert cli("classify", "--plugin", signs, "--json", "points.npz", "model").json["metrics"]["loss"] == 0


def test_a_model_keeps_the_format_of_its_lines(write, tmp_path):
    # Either column could be the label, so only the kept format can settle it.
    train = write("pairs.txt", "good\tbad\nbad\tgood\n")
    svmstruct.learn(train, "multiclass", format="text-label").save(tmp_path / "model")
    model = svmstruct.load(tmp_path / "model")
    assert model.options.format == "text-label"
    svmstruct.classify(model, train, tmp_path / "out")
    assert [line.split()[0] for line in (tmp_path / "out").read_text().splitlines()] == ["bad", "good"]
    assert svmstruct.classify(model, write("table.csv", "text,label\ngood,bad\nbad,good\n")).metrics["accuracy"] == 1


def test_a_tagger_trained_on_columns_still_takes_text(write, tmp_path):
    model = svmstruct.learn(write("train", "Ein\tDET\nHaus\tNOUN\n"), "tagger", format="columns")
    svmstruct.classify(model, write("text", "Ein Haus steht da.\n"), tmp_path / "out")
    assert (tmp_path / "out").read_text().split()[:4] == ["Ein", "DET", "Haus", "NOUN"]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))])
def test_lambdas_and_local_classes_go_into_a_pickle(duplicate):
    class Signs:
        psi = svmstruct.hookimpl(lambda self, x, y: x * y)
        outputs = svmstruct.hookimpl(lambda self: [-1, 1])

    signs = svmstruct.learn([(np.ones(1), 1), (-np.ones(1), -1)], Signs())
    assert duplicate(signs).predict([np.ones(1), -np.ones(1)]) == [1, -1]
    tagger = svmstruct.learn([(["a", "bb"], "XY")], "tagger", feature_function=lambda tokens, i: {"n": len(tokens[i])})
    assert duplicate(tagger).predict_one(["a", "bb"]) == ("X", "Y")
