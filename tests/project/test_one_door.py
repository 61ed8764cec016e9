"""The command, `Model` and the estimators give the same predictions and scores, whatever form the data has."""

import numpy as np
import pandas as pd
import pytest

import svmstruct
from helpers import data_sets
from helpers.plugins import plugin
from svmstruct.sklearn import StructuredEstimator
from svmstruct.structure.examples import stream_examples
from svmstruct.structure.searches import same

PLUGINS = ["multiclass", "taxonomy", "multilabel", "chain", "ranking", "graph", "tagger", "ner", "pcfg", "parser"]


def numbers_in(metrics):
    return {name: value for name, value in metrics.items() if isinstance(value, float)}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", PLUGINS)
def test_every_door_gives_the_same_predictions_and_scores(name, seed, cli, tmp_path):
    data = data_sets.of_plugin(name, seed, 96)
    train, test = data.examples[::2], data.examples[1::2]
    test_file, (xs, ys) = data.write(tmp_path / "test", test), zip(*test, strict=True)
    estimator = StructuredEstimator(name).fit(*zip(*train, strict=True))
    estimator.model_.save("from-python")
    cli("learn", "--plugin", name, data.write(tmp_path / "train", train), "from-file")

    for stored in ("from-python", "from-file"):
        model = svmstruct.load(stored)
        by_command = cli("classify", "--json", test_file, stored).json["metrics"]
        assert numbers_in(model.evaluate(test).metrics) == pytest.approx(numbers_in(by_command))
        as_read = list(stream_examples(model._structure.hooks, test_file, model.options, model.state))
        predictions = model.predict(xs)
        from_file = model._inside.predict([x for x, _ in as_read])
        assert np.allclose(predictions, from_file) if name == "ranking" else same(predictions, from_file)
        assert same(predictions, [model.predict_one(x) for x in xs])
        for given, read in zip(test[:5], as_read, strict=False):
            assert model.score(*given) == pytest.approx(model._inside.score(*read))
        if stored == "from-python":
            assert same(list(estimator.predict(xs)), predictions)
            assert estimator.score(xs, ys) == pytest.approx(-by_command["loss"])


@pytest.mark.parametrize("width", [2, 3])
def test_the_probabilities_of_all_rows_of_0_and_1_add_up(width):
    x = np.random.default_rng(0).normal(size=(40, width))
    model = svmstruct.learn(list(zip(x, (x > 0).astype(int), strict=True)), "multilabel", learner="crf")
    rows = np.array(list(np.ndindex(*[2] * width)))
    assert sum(model.probability(x[0], row) for row in rows) == pytest.approx(1)


def test_an_array_of_label_numbers_stays_a_set():
    examples = [([1.0, 0.0], np.array([0])), ([0.0, 1.0], np.array([1])), ([1.0, 1.0], np.array([0, 1]))]
    model = svmstruct.learn(examples, "multilabel")
    assert model.score([1.0, 1.0], np.array([0, 1])) == model.score([1.0, 1.0], {0, 1})


def test_a_plugins_own_conversion_serves_every_method_once(write):
    counts = plugin(
        convert_examples=lambda examples: [(x.split(), y and y.lower()) for x, y in examples],
        read_examples=lambda: [(["a"], "one")],
        psi=lambda x, y: {(y, len(x)): 1.0},
        outputs=lambda: ["one", "two"],
    )
    model = svmstruct.learn([("a", "ONE"), ("a b", "TWO")], counts, learner="crf")
    assert model.predict(["long words"]) == [model.predict_one("long words")] == ["two"]
    assert model.k_best("long words", 1) == [("two", model.score("long words", "TWO"))]
    assert model.most_probable("long words") == [("two", model.probability("long words", "TWO"))]
    assert dict(model.marginals("long words"))["two"] > 0.5
    assert model.psi("long words", "TWO") == {("two", 2): 1.0}
    assert svmstruct.classify(model, write("test", "-"), report=write("page.html", "")).metrics["loss"] == 0


def frames(columns):
    random = np.random.default_rng(0)
    return [pd.DataFrame(random.normal(size=(6, 3)), columns=list("abc"))[list(columns)] for _ in range(8)]


PATH = np.array([[0, 1], [1, 2], [2, 3], [3, 4], [4, 5], [5, 0]])
FROM_FRAMES = {
    "chain": lambda frame: [frame],
    "ranking": lambda frame: [frame],
    "graph": lambda frame: [(frame, PATH, frame)],
    "multiclass": lambda frame: [row for _, row in frame.iterrows()],
}


@pytest.mark.parametrize("options", [{}, {"C": 10}], ids=["scaled", "raw"])
@pytest.mark.parametrize("name", FROM_FRAMES)
def test_the_columns_of_a_frame_count_by_name(name, options, tmp_path):
    def inputs(columns):
        return [x for frame in frames(columns) for x in FROM_FRAMES[name](frame)]

    ys = [(frame.a > 0).astype(int).tolist() for frame in frames("abc")]
    ys = np.ravel(ys).tolist() if name == "multiclass" else ys
    mixed = [*inputs("abc")[:4], *inputs("cab")[4:]]
    svmstruct.learn(list(zip(mixed, ys, strict=True)), name, **options).save(tmp_path / "model")
    model = svmstruct.load(tmp_path / "model")
    assert np.allclose(model.w, svmstruct.learn(list(zip(inputs("abc"), ys, strict=True)), name, **options).w)
    assert np.allclose(model.predict(inputs("bca")), model.predict(inputs("abc")))
    with pytest.raises(svmstruct.Error, match=r"missing: \['c'\]|2 features"):
        model.predict(inputs("ab"))


def test_a_frame_is_predicted_row_by_row(write):
    frame = pd.concat(frames("abc"))
    model = StructuredEstimator("multiclass").fit(frame, frame.a > 0).model_
    assert model.predict(frame[list("cba")]) == model.predict(frame.to_numpy())
    table = svmstruct.learn(write("train.csv", frame.assign(label=frame.a > 0).to_csv(index=False)), "multiclass")
    assert table.predict(frame[list("cba")]) == table.predict(frame.to_dict("records"))


def test_a_vector_of_another_width_is_refused():
    model = svmstruct.learn([([1.0, 0.0, 2.0], "a"), ([0.0, 1.0, 1.0], "b")], "multiclass")
    with pytest.raises(svmstruct.InputError, match="2 features here, but had 3"):
        model.predict_one([1.0, 0.0])
