"""The plugins in examples/plugins, used as their docstrings say."""

import itertools
from functools import partial

import numpy as np
import pytest

import svmstruct
from helpers.plugins import plugin as plugin_of
from helpers.reference import DATA, ROOT
from svmstruct.blocks import import_file
from svmstruct.testing import assert_conforms

FOLDER = ROOT / "examples/plugins"
FILES = {
    "alignment": "cognates.{}.txt",
    "dependencies": "trees.{}.conllu",
    "f1": "faults.{}.txt",
    "matching": "lists.{}.txt",
    "subclasses": "rings.{}.dat",
}
PERCEPTRON = ("--plugin", FOLDER / "perceptron.py")


def plugin(name):
    return "--plugin", FOLDER / f"{name}.py"


def module(name):
    return import_file(str(FOLDER / f"{name}.py"))


def data(name, part):
    return FOLDER / "data" / FILES[name].format(part)


@pytest.mark.parametrize(
    ("name", "metric", "low", "high"),
    [
        ("alignment", "loss", 0, 0.3),
        ("dependencies", "uas", 0.95, 1),
        ("f1", "loss", 0, 0.35),
        ("matching", "loss", 0, 0.5),
        ("subclasses", "accuracy", 0.95, 1),
    ],
)
def test_learns_classifies_and_evaluates(cli, name, metric, low, high):
    summary = cli("learn", *plugin(name), "--qp", "block", data(name, "train"), "model", "--json").json
    assert summary["converged"]
    assert summary["certified"]
    classified = cli("classify", *plugin(name), data(name, "test"), "model", "predicted", "--json").json
    assert low <= classified["metrics"][metric] <= high
    evaluated = cli("evaluate", *plugin(name), data(name, "test"), "predicted", "--json").json
    assert evaluated["metrics"] == classified["metrics"]


def assert_searches_are_exact(own, w, x, outputs, score):
    best = own.predict(w, x)
    assert best in outputs
    assert score(best) == pytest.approx(max(map(score, outputs)))
    for y in outputs[:: len(outputs) // 4 + 1]:
        totals = {other: own.loss(y, other) + score(other) for other in outputs}
        assert totals[own.most_violated(w, x, y)] == pytest.approx(max(totals.values()))


def assert_decodes_the_best(seed, decode, tables):
    """`tables` has what `chosen` gives for every possible output."""
    [(kind, example)] = next(iter(tables.values())).items()
    scores = np.random.default_rng(seed).normal(size=(len(example), 1))
    assert decode({kind: scores}) == max(tables, key=lambda y: scores[tables[y][kind]].sum())


def test_alignment_agrees_with_enumeration():
    def outputs(x):
        strings = ("".join(moves) for length in range(8) for moves in itertools.product("MDI", repeat=length))
        return [y for y in strings if (len(y) - y.count("I"), len(y) - y.count("D")) == tuple(map(len, x))]

    examples = [(x, outputs(x)[0]) for x in [("aba", "b"), ("ab", "bcc")]]
    assert_conforms([module("alignment"), plugin_of(outputs=outputs)], examples, rounds=2)


def test_pronounce_agrees_with_enumeration():
    def outputs(x):
        return list(itertools.product([(), *itertools.product("AB"), *itertools.product("AB", "AB")], repeat=len(x)))

    examples = [("ab", (("A",), ("B",))), ("bab", ((), ("B", "A"), ("A",))), ("a", (("A", "B"),))]
    layers = [plugin_of(outputs=outputs), module("pronounce")]
    assert_conforms(layers, examples, rounds=2)
    model = svmstruct.learn(examples, layers, learner="crf", l2=0.5)
    agreeing = [[one for one in outputs(x) if sum(one, ()) == sum(y, ())] for x, y in examples]
    chances = [sum(model.probability(x, one) for one in own) for (x, _), own in zip(examples, agreeing, strict=True)]
    assert model.summary.primal == pytest.approx(model.w @ model.w / 4 - np.log(chances).sum())


@pytest.mark.parametrize("flags", [("--learner", "crf"), ("-o", 1), ("--loss", "f1")])
def test_segments_reads_writes_and_scores_as_ner_does(cli, flags):
    train, test = DATA / "namen.train.conll", DATA / "namen.test.conll"
    assert cli("learn", *plugin("segments"), *flags, train, "model", "--json").json["certified"]
    metrics = cli("classify", *plugin("segments"), test, "model", "predicted", "--json").json["metrics"]
    assert cli("evaluate", "--plugin", "ner", test, "predicted", "--json").json["metrics"]["f1"] == metrics["f1"] > 0.6


def test_segments_agrees_with_enumeration():
    def outputs(x):
        tags = itertools.product(["O", "B-X", "I-X", "B-Y", "I-Y"], repeat=len(x))
        return [y for y in tags if all(b[0] != "I" or a[1:] == b[1:] for a, b in itertools.pairwise(["O", *y]))]

    examples = [(["Ann", "of", "Ulm"], ("B-X", "I-X", "I-X")), (["in", "Ulm", "Ann"], ("O", "B-Y", "B-X"))]
    assert_conforms([plugin_of(outputs=outputs), module("segments")], examples, rounds=2, loss="f1")


@pytest.mark.parametrize("n", range(1, 6))
def test_matching_agrees_with_enumeration(n):
    own, x = module("matching"), (["a"] * n, ["b"] * n)
    assert_decodes_the_best(n, partial(own.decode, x), {y: own.chosen(y) for y in itertools.permutations(range(n))})


def is_tree(heads):
    nodes = range(1, len(heads) + 1)
    for _ in heads:
        nodes = [heads[node - 1] for node in nodes if node]
    return heads.count(0) == 1 and not any(nodes)


@pytest.mark.parametrize("seed", range(15))
def test_spanning_tree_agrees_with_enumeration(write, seed):
    own, n = module("dependencies"), 1 + seed % 5
    path = write("words.conllu", "".join(f"{i}\tword{i}\t_\tTAG{i}" + "\t_" * 6 + "\n" for i in range(1, n + 1)))
    [(x, y)] = own.read_examples(path)
    assert y is None
    outputs = filter(is_tree, itertools.product(range(n + 1), repeat=n))
    assert_decodes_the_best(seed, partial(own.decode, x), {y: own.chosen(y) for y in outputs})


@pytest.mark.parametrize("seed", range(8))
def test_f1_agrees_with_enumeration(seed):
    own, random = module("f1"), np.random.default_rng(seed)
    x, w = random.normal(size=(7, 3)), random.normal(size=3)
    assert_searches_are_exact(own, w, x, list(itertools.product((0, 1), repeat=7)), lambda y: own.psi(x, y) @ w)


def conllu(*heads):
    return "".join(f"{i}\tword\t_\tX\t_\t_\t{head}\t_\t_\t_\n" for i, head in enumerate(heads, 1))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("alignment", "ab", "expected a source"),
        ("alignment", "ab c MM", "uses up both words"),
        ("dependencies", "1 word", "columns"),
        ("dependencies", conllu(2), "the head must be"),
        ("dependencies", conllu(0, 3, 2), "do not form a tree"),
        ("f1", "1 high", "only numbers"),
        ("f1", "1 nan", "finite numbers"),
        ("matching", "a b | c", "same length"),
        ("matching", "a b | c d | 1 1", "each number"),
    ],
)
def test_bad_input_is_refused_at_its_line(write, name, text, cause):
    with pytest.raises(svmstruct.InputError, match=f"bad.txt.*2.*{cause}"):
        svmstruct.learn(write("bad.txt", f"# a comment\n{text}\n"), plugin=module(name))


def test_subclasses_part_under_the_crf(cli):
    summary = cli(
        "learn", *plugin("subclasses"), "--learner", "crf", data("subclasses", "train"), "model", "--json"
    ).json
    assert summary["converged"] and not summary["certified"] and summary["gap"] is None
    result = cli("classify", *plugin("subclasses"), data("subclasses", "test"), "model", "--json").json
    assert result["metrics"]["accuracy"] > 0.95


def test_pronounce_learns_its_invented_spelling(cli):
    cli("learn", *plugin("pronounce"), FOLDER / "data/sounds.train.txt", "model")
    result = cli("classify", *plugin("pronounce"), FOLDER / "data/sounds.test.txt", "model", "--json").json
    assert result["metrics"]["loss"] < 0.2


def test_perceptron_trains_a_bundled_plugin(cli):
    plugins = ("--plugin", "chain", *PERCEPTRON)
    cli("learn", *plugins, "--learner", "perceptron", DATA / "weather.train.dat", "model")
    result = cli("classify", *plugins, DATA / "weather.test.dat", "model", "--json").json
    assert result["metrics"]["accuracy"] > 0.8


def test_perceptron_trains_named_features():
    class Words:
        psi = staticmethod(svmstruct.hookimpl(lambda x, y: {(y, word): 1.0 for word in x.split()}))
        outputs = staticmethod(svmstruct.hookimpl(lambda: ["good", "bad"]))

    examples = [("a fine film", "good"), ("a dull film", "bad"), ("fine acting", "good"), ("dull plot", "bad")]
    model = svmstruct.learn(examples, [Words(), module("perceptron")], learner="perceptron")
    assert model.predict(["fine", "dull"]) == ["good", "bad"]


def test_perceptron_gives_the_mean_of_all_weights():
    own = module("f1")
    [(x, y)] = own.read_examples(data("f1", "train"), None)
    history = [np.zeros(x.shape[1])]
    for _ in range(6):
        history.append(history[-1] + own.psi(x, y) - own.psi(x, own.predict(history[-1], x)))
    model = svmstruct.learn([(x, y)], plugin=[own, module("perceptron")], learner="perceptron", max_passes=6)
    assert model.w == pytest.approx(np.mean(history[1:], axis=0))


@pytest.mark.parametrize("name", FILES)
def test_passes_check(cli, name):
    assert not cli("check", *plugin(name), data(name, "train"), "--json").json["failed"]
