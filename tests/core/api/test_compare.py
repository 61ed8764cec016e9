"""Comparing two models."""

import itertools

import numpy as np
import pytest
from scipy import stats

import svmstruct
from helpers.reference import DATA
from svmstruct.api import significance
from svmstruct.api.significance import paired_test
from svmstruct_parsing_experiment.toy import toy_trees


def test_the_p_value_is_that_of_all_swaps():
    chance = np.random.default_rng(0)
    a, b = (np.column_stack([chance.integers(0, top, 10), chance.integers(5, 9, 10)]) for top in (4, 6))

    def difference(swapped):
        first, second = np.where(swapped, b.T, a.T).sum(axis=1), np.where(swapped, a.T, b.T).sum(axis=1)
        return abs(first[0] / first[1] - second[0] / second[1])

    differences = np.array([difference(swapped) for swapped in itertools.product([False, True], repeat=10)])
    assert paired_test(a, b)[0] == pytest.approx(np.mean(differences >= differences[0] - 1e-12), abs=0.015)


def test_between_equally_good_predictions_p_values_are_uniform_and_intervals_cover(monkeypatch):
    monkeypatch.setattr(significance, "ROUNDS", 300)
    chance, found = np.random.default_rng(0), []
    for seed in range(300):
        gold, ease = chance.integers(1, 12, 80), chance.uniform(0.3, 1, 80)
        right = chance.binomial(gold, ease, (2, 80))
        a, b = (np.column_stack([2 * own, gold + own + chance.poisson(1, 80)]) for own in right)  # the shares of F1
        found.append(paired_test(a, b, seed))
    assert stats.kstest([p for p, _ in found], "uniform").pvalue > 0.05
    assert np.mean([low <= 0 <= high for _, (low, high) in found]) == pytest.approx(0.95, abs=0.035)


@pytest.mark.parametrize(
    ("examples", "wins", "losses"), [(40, 0.02, 0), (40, 0.1, 0), (300, 0.01, 0), (300, 0.02, 0.01), (20, 0.9, 0)]
)
def test_where_few_examples_differ_the_interval_covers_and_agrees_with_the_test(examples, wins, losses, monkeypatch):
    """The coverage is exact: a sum over the test sets, by how many examples each model wins."""
    monkeypatch.setattr(significance, "ROUNDS", 1000)
    coverage = 0.0
    for won, lost in itertools.product(range(21), range(12)):
        chance = stats.multinomial.pmf([won, lost, examples - won - lost], examples, [wins, losses, 1 - wins - losses])
        if chance > 1e-4:
            a, b = np.ones((2, examples, 2))
            a[:won, 0] = b[won : won + lost, 0] = 0
            p_value, (low, high) = paired_test(a, b)
            assert (p_value < 0.05) == (low > 0 or high < 0)
            assert paired_test(b, a)[1] == pytest.approx((-high, -low))
            coverage += chance * (low <= wins - losses <= high)
    assert coverage >= 0.95


def test_where_many_differ_the_interval_is_about_the_usual_one():
    chance = np.random.default_rng(0)
    a, b = (np.column_stack([chance.random(2000) < share, np.ones(2000)]) for share in (0.7, 0.8))
    usual = stats.ttest_rel(b[:, 0], a[:, 0]).confidence_interval()
    assert paired_test(a, b)[1] == pytest.approx(tuple(usual), abs=0.002)


@pytest.mark.parametrize(
    "plugin, name",
    [
        ("ner", "namen.{}.conll"),
        ("tagger", "wortarten.{}.conll"),
        ("multiclass", "filme.{}.tsv"),
        ("taxonomy", "topics.{}.tsv"),
        ("pcfg", "toy.{}.trees"),
        ("graph", "clubs.{}.jsonl"),
        ("ranking", "searches.{}.dat"),
    ],
)
def test_a_model_does_not_differ_from_itself(plugin, name):
    model, test = svmstruct.learn(DATA / name.format("train"), plugin, qp="block"), DATA / name.format("test")
    found = svmstruct.compare(test, model, model)
    assert found.p_value == 1 and found.interval == (0, 0)
    assert found.a == found.b == pytest.approx(svmstruct.classify(model, test).metrics[found.metric])


def test_the_command_names_the_better_model(cli, write):
    train, test = (write(f"{seed}.trees", "\n".join(map(str, toy_trees(300, seed)))) for seed in range(2))
    cli("learn", "--plugin", "pcfg", "--learner", "mle", train, "mle.model")
    cli("learn", "--plugin", "pcfg", "--features", "spans", train, "spans.model")
    for order in itertools.permutations(["mle.model", "spans.model"]):
        assert "spans.model is better" in cli("compare", test, *order).out
        assert "spans.model is better" in cli("compare", "--metric", "loss", test, *order).out
    found = cli("compare", "--json", test, "mle.model", "spans.model").json
    assert 0 < found["interval"][0] < found["b"] - found["a"] < found["interval"][1]
    assert "but by:" in cli("compare", "--metric", "speed", test, "mle.model", "mle.model", status=2).message
    assert "the order is" in cli("compare", "mle.model", "mle.model", test, status=2).message


def test_two_models_that_agree_on_a_few_examples_may_still_differ():
    examples = [({"u": 1}, "up"), ({"d": 1}, "down")] * 5
    models = [svmstruct.learn(examples, "multiclass", C=c, qp="block") for c in (0.01, 10)]
    low, high = svmstruct.compare(examples, *models).interval
    assert -1 <= low < -0.25 and 0.25 < high <= 1


@pytest.mark.parametrize("metric", ["accuracy", "loss"])
def test_tokens_that_one_model_knows_to_be_unlabelled_count_for_neither(metric):
    words, known, gapped = ["red", "wine", "stains"], ["Adj", "N", "V"], ["Adj", "_", "V"]
    naive = svmstruct.learn([(words, gapped)] * 4, "tagger", qp="block")
    aware = svmstruct.learn([(words, known), (words, gapped)] * 2, "tagger", unknown_tag="_", qp="block")
    assert naive.predict_one(words) != aware.predict_one(words)
    for models in itertools.permutations([naive, aware]):
        found = svmstruct.compare([(words, gapped)] * 20, *models, metric=metric)
        assert found.a == found.b == (metric == "accuracy")


def test_both_models_are_charged_the_loss_of_the_first(notices):
    examples = [({"u": 1}, "up"), ({"d": 1}, "down")] * 3
    costs = {("up", "down"): 7, ("down", "up"): 1}
    dear, plain = (svmstruct.learn(examples, "multiclass", costs=own, qp="block") for own in (costs, None))
    test = [({"d": 1}, "up")] * 10
    assert svmstruct.compare(test, dear, plain, metric="loss")[1:3] == (7, 7)
    assert "scored as the first does" in notices.text
    assert svmstruct.compare(test, plain, dear, metric="loss")[1:3] == (1, 1)


def test_a_parser_is_scored_on_a_sentence_whose_punctuation_it_mistakes(write):
    right, wrong = (
        "(ROOT (S (NP (N tea) (SYM /) (N milk)) (VP (V helps))))",
        "(ROOT (S (VP (N tea)) (, /) (NP (N milk) (V helps))))",
    )
    good, bad = (
        svmstruct.learn(write("train", f"{tree}\n" * 5), "pcfg", lexical=True, learner="mle") for tree in (right, wrong)
    )
    found = svmstruct.compare(write("test", f"{right}\n" * 10), good, bad, metric="recall")
    assert (found.a, found.b) == (1, pytest.approx(1 / 3)) and found.p_value < 0.05


def test_models_that_cut_a_text_differently_are_compared_by_entities(write):
    record = '{"text": "Ida sings hip-hop in Bern", "label": [[0, 3, "PER"], [21, 25, "LOC"]]}\n'
    path = write("songs.jsonl", record * 6)
    models = [svmstruct.learn(path, "ner", tokenizer=name, qp="block") for name in ("whitespace", "characters")]
    assert svmstruct.compare(path, *models)[:3] == ("f1", 1, 1)
    for metric in ("accuracy", "loss"):
        with pytest.raises(svmstruct.UsageError, match="different tokens"):
            svmstruct.compare(path, *models, metric=metric)


def test_models_of_different_columns_are_not_compared(write):
    path = write("two.conll", "Ida N B-PER\nsings V O\n\n" * 5)
    models = [svmstruct.learn(path, "tagger", tag_column=column, qp="block") for column in (2, 3)]
    with pytest.raises(svmstruct.InputError, match="different right answers"):
        svmstruct.compare(path, *models)


def test_a_data_frame_is_compared_as_its_file_is(write):
    pandas = pytest.importorskip("pandas")
    path = write("mail.csv", "text,label\n" + "a late goal,sport\nhot leek soup,food\n" * 4)
    model = svmstruct.learn(path, "multiclass", qp="block")
    assert svmstruct.compare(pandas.read_csv(path), model, model) == svmstruct.compare(path, model, model)
    for test in ("-", [path, "-"]):
        with pytest.raises(svmstruct.UsageError, match="not standard input"):
            svmstruct.compare(test, model, model)


def test_a_model_that_needs_a_function_is_sent_to_python(cli, write):
    data = write("data", "Ida N\nsings V\n\n" * 3)
    function = f"{write('mine.py', 'def length(tokens, i): return [str(len(tokens[i]))]')}:length"
    cli("learn", "--plugin", "tagger", "--qp", "block", "--feature-function", function, data, model := write("m", ""))
    assert "svmstruct.load" in cli("compare", data, model, model, status=1).message
    opened = svmstruct.load(model, feature_function=function)
    assert svmstruct.compare(data, opened, opened).a == 1
