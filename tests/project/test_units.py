"""With no C or penalty given, the units of a measurement do not matter. With one, the problem is the textbook's."""

import shlex

import numpy as np
import pytest
from scipy import sparse

import svmstruct
from helpers.data_sets import Measurements
from helpers.reference import class_problem, class_psi, written_out_optimum, zero_one

SCORES = {
    "multiclass": "accuracy",
    "multilabel": "micro_f1",
    "chain": "accuracy",
    "graph": "accuracy",
    "ranking": "map",
}


def random_units(seed):
    random = np.random.default_rng(seed)
    scales = 10.0 ** random.integers(-4, 6, 5)
    return {"scales": scales, "offsets": scales * random.choice([0, 0, -30, 2000], 5)}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("name", "learner"), [*((name, "svm") for name in SCORES), *((name, "crf") for name in SCORES if name != "ranking")]
)
def test_a_change_of_units_leaves_the_default_model_as_good(name, learner, seed):
    def score(**units):
        examples = getattr(Measurements(seed, **units), name)(800).examples
        return svmstruct.learn(examples[::2], name, learner=learner).evaluate(examples[1::2]).metrics[SCORES[name]]

    plain = score()
    assert plain > 0.7
    assert score(**random_units(seed)) == pytest.approx(plain, abs=0.01)


def test_a_file_and_named_features_are_scaled_too(cli, tmp_path):
    data = Measurements(0, **random_units(0)).multiclass(400)
    said = cli("learn", "--plugin", "multiclass", data.write(tmp_path / "train", data.examples), "model").err
    assert "using --standardize --bias" in said
    assert svmstruct.load("model").evaluate(data.examples).metrics["accuracy"] > 0.85
    named = [({"kind": "any", **dict(zip("abcde", x, strict=True))}, y) for x, y in data.examples]
    assert svmstruct.learn(named, "multiclass").evaluate(named).metrics["accuracy"] > 0.85


def test_with_c_the_problem_is_the_textbooks():
    examples = [(3 * x + 2, y) for x, y in class_problem()]
    optimum = written_out_optimum(examples, lambda x: "abc", class_psi, zero_one, C=5)
    assert svmstruct.learn(examples, "multiclass", C=5, epsilon=1e-5).summary.primal == pytest.approx(optimum, rel=1e-3)


@pytest.mark.parametrize(
    "options",
    [{"learner": "crf", "l2": 1}, {"learner": "crf", "l1": 1}, {"kernel": "rbf", "gamma": 0.1}, {"standardize": False}],
    ids=str,
)
def test_an_option_with_units_keeps_the_features_as_they_are(options):
    model = svmstruct.learn(Measurements(0, scales=3).multiclass(30).examples, "multiclass", **options)
    assert not model.options.standardize
    assert not model.options.bias


def test_indicators_words_and_embeddings_stay_as_they_are():
    random = np.random.default_rng(0)
    vectors = random.normal(size=(80, 96))
    uneven = vectors * random.lognormal(0, 2, 96)
    words = (vectors > 1.5) * random.random(vectors.shape)
    for x in (vectors > 0, words, vectors, uneven / np.linalg.norm(uneven, axis=1, keepdims=True)):
        assert not svmstruct.learn(list(zip(x, [0, 1] * 40, strict=True)), "multiclass").options.standardize
    for x in (vectors * 1000, vectors + np.eye(96)[0] * 2000, vectors * np.r_[1e-3, np.ones(95)]):
        assert svmstruct.learn(list(zip(x, [0, 1] * 40, strict=True)), "multiclass").options.standardize


def test_tune_prints_the_flags_that_repeat_its_result(cli, tmp_path):
    data = Measurements(1, **random_units(1)).multiclass(200)
    train, dev = data.write(tmp_path / "train", data.examples[::2]), data.write(tmp_path / "dev", data.examples[1::2])
    flags = shlex.split(cli("tune", "--plugin", "multiclass", "--dev", dev, train, "tuned").out.rpartition(": ")[2])
    assert flags[2:] == ["--bias", "--standardize"]
    repeated = cli("learn", "--json", "--plugin", "multiclass", *flags, train, "repeated").json
    assert repeated["primal"] == pytest.approx(svmstruct.load("tuned").summary.primal, rel=0.02)
    best = svmstruct.tune(train, "multiclass", dev=dev).best
    assert svmstruct.learn(train, "multiclass", **best).summary.primal == repeated["primal"]


def test_a_warm_start_keeps_the_units_of_its_weights(notices):
    examples = Measurements(0, scales=3).multiclass(60).examples
    for first in ({"C": 10}, {}):
        old = svmstruct.learn(examples, "multiclass", **first)
        assert svmstruct.learn(examples, "multiclass", warm_start=old).options.standardize == old.options.standardize
        assert f"starting from {len(old.w)} of" in notices.text


def test_a_warm_start_names_the_labels_that_it_forgets(notices):
    old = svmstruct.learn([("red", "warm"), ("blue", "cold"), ("grey", "dull")], "multiclass")
    svmstruct.learn([("orange", "warm"), ("teal", "cold")], "multiclass", warm_start=old)
    assert "will never predict: dull;" in notices.text


def test_convert_folds_the_scaling_into_a_ranking_or_names_c(cli, write):
    x = Measurements(0, scales=[1, 50, 0.1, 1, 3], offsets=7).rows(40)[0]
    lines = [" ".join(f"{column}:{value}" for column, value in enumerate(row, 1)) for row in x]
    data = write("train.dat", "".join(f"{1 + (row[2] > 7)} qid:1 {line}\n" for row, line in zip(x, lines, strict=True)))
    cli("learn", "--plugin", "ranking", data, "ours")
    cli("convert", "ours", "theirs")
    ours, theirs = (np.array(cli("classify", data, name, "-").out.split(), float) for name in ("ours", "theirs"))
    assert theirs - theirs.mean() == pytest.approx(ours - ours.mean(), abs=1e-3)
    cli("learn", "--plugin", "multiclass", data, "classes")
    assert "train with -c" in cli("convert", "classes", "text", status=1).message


@pytest.mark.parametrize("stray", [-9999, 1e9])
@pytest.mark.parametrize("as_rows", [np.asarray, sparse.csr_matrix])
def test_a_stray_value_does_not_silence_its_feature(stray, as_rows):
    x = np.random.default_rng(0).normal(size=(400, 3))
    y = (x[:, 0] > 0).astype(int).tolist()
    x[0, 0], y[0] = stray, int(stray > 0)
    examples = list(zip(as_rows(x), y, strict=True))
    model = svmstruct.learn(examples[::2], "multiclass")
    assert model.state.encoder.standardization.scales[0] == pytest.approx(x[2::2, 0].std())
    assert model.evaluate(examples[1::2]).metrics["accuracy"] > 0.95
    assert svmstruct.tune(examples[::2], "multiclass", dev=examples[1::2]).best["skip_strays"]
