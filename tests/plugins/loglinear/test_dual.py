import functools

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import svmstruct
from helpers import parts
from helpers.plugins import dense_psi, plugin
from helpers.reference import DATA, chain_problem, chain_psi, class_problem, class_psi, crf_optimum, tag_sequences

CLASSES, CHAINS, PARTS = class_problem(count=20), chain_problem(count=8, longest=3), parts.problem()


def letters(x):
    return "abc"


def taxonomy_psi(x, y):
    return class_psi(x, y) | (class_psi(x, "ab") if y in "ab" else {})


def sparse(examples):
    return [([dict(enumerate(row, 1)) for row in x.tolist()], y) for x, y in examples]


# For each: the examples, the plugin and its options, and the outputs and Ψ written out independently.
STRUCTURES = {
    "classes": (CLASSES, "multiclass", {}, letters, class_psi),
    "taxonomy": (CLASSES, "taxonomy", {"parents": {"a": "ab", "b": "ab", "c": None}}, letters, taxonomy_psi),
    "numbered": (CLASSES, plugin(psi=dense_psi, outputs=letters), {}, letters, class_psi),
    "named": (CLASSES, plugin(psi=class_psi, outputs=letters), {}, letters, class_psi),
    "chain": (CHAINS, "chain", {}, tag_sequences("abc"), chain_psi),
    "second order": (CHAINS, "chain", {"order": 2}, tag_sequences("abc"), functools.partial(chain_psi, order=2)),
    **{
        f"{form} parts": (PARTS, plugin(**parts.hooks(form)), {}, parts.outputs, parts.psi)
        for form in ("dense", "sparse", "named")
    },
}


def dual(examples, structure, **options):
    return svmstruct.learn(examples, structure, learner="crf", **{"optimizer": "dual", "l2": 2} | options)


def assert_encloses(summary, optimum):
    assert summary.dual - 1e-6 <= optimum <= summary.primal + 1e-6
    assert summary.gap == pytest.approx(summary.primal - summary.dual)


@pytest.mark.parametrize("l1", [0, 0.3])
@pytest.mark.parametrize("name", STRUCTURES)
def test_the_dual_and_the_primal_enclose_the_optimum(name, l1):
    examples, structure, options, outputs, psi = STRUCTURES[name]
    optimum = crf_optimum(examples, outputs, psi, l1, l2=2)
    model = dual(examples, structure, l1=l1, **options)
    assert model.summary.optimizer == "dual" and model.summary.certified
    assert_encloses(model.summary, optimum)
    assert all(one["dual"] <= optimum + 1e-6 for one in model.summary.history)


@pytest.mark.parametrize(
    ("data", "structure", "options"),
    [
        ("wortarten.train.conll", "tagger", {}),
        ("wortarten.train.conll", "tagger", {"pairs": "seen", "l1": 0.05}),
        ("namen.train.conll", "ner", {}),
        ("toy.train.trees", "pcfg", {}),
    ],
)
def test_they_enclose_what_lbfgs_finds_on_files(data, structure, options):
    closely = dual(DATA / data, structure, optimizer="lbfgs", tolerance=1e-9, **options).summary
    summary = dual(DATA / data, structure, **options).summary
    assert summary.optimizer == "dual" and summary.certified
    assert_encloses(summary, closely.primal)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([0, 0.2]), st.sampled_from([1e-3, 0.3, 30]), st.integers(1, 5))
def test_the_bound_holds_after_any_pass_and_with_weights(seed, l1, l2, passes):
    examples, weights = chain_problem(seed, count=5, longest=3), [2, 0, 0.5, 1, 3]
    summary = dual(sparse(examples), "chain", l1=l1, l2=l2, max_passes=passes, weights=weights).summary
    assert_encloses(summary, crf_optimum(examples, tag_sequences("abc"), chain_psi, l1, l2, weights))


def test_lbfgs_takes_over_where_the_ascent_stalls(notices):
    uneven = [(x * [1, 300, 1], y) for x, y in CLASSES]
    summary = dual(uneven, "multiclass", l2=0.01).summary
    assert "L-BFGS takes over" in notices.text and summary.optimizer == "lbfgs" and summary.certified
    assert_encloses(summary, crf_optimum(uneven, letters, class_psi, 0, 0.01))
    assert [one["iteration"] for one in summary.history] == list(range(1, summary.iterations + 1))


@pytest.mark.parametrize(("scale", "stop"), [(1, 3), (300, 5), (300, 15)])
def test_a_resumed_run_ends_as_an_unbroken_one(scale, stop, tmp_path):
    examples = [(x * [1, scale, 1], y) for x, y in CHAINS]
    options = {"l2": 0.5, "l1": 0.01, "checkpoint": tmp_path / "checkpoint"}
    assert not dual(examples, "chain", max_passes=stop, **options).summary.converged
    resumed = dual(examples, "chain", resume=True, **options)
    assert np.array_equal(resumed.w, dual(examples, "chain", l2=0.5, l1=0.01).w)
    with pytest.raises(svmstruct.InputError, match="another optimizer"):
        dual(examples, "chain", resume=True, optimizer="sgd", **options)


def many_documents(count=600):
    random = np.random.default_rng(0)
    return [
        ({int(word): 1.0 for word in random.integers(1, 30_000, 20)} | {50_000 + i % 3: 1.0}, i % 3)
        for i in range(count)
    ]


def test_auto_takes_the_dual_for_large_problems_whatever_the_jobs():
    alone, shared = (svmstruct.learn(many_documents(), "multiclass", learner="crf", jobs=jobs) for jobs in (1, 2))
    assert alone.summary.optimizer == "dual" and alone.summary.certified
    assert np.array_equal(alone.w, shared.w)
    for examples, options in [(many_documents(100), {}), (many_documents(), {"l1": 1})]:
        assert svmstruct.learn(examples, "multiclass", learner="crf", **options).summary.optimizer == "lbfgs"


def test_a_callback_stops_it_with_a_measured_result():
    summary = dual(CHAINS, "chain", callback=lambda progress: progress.iteration == 2).summary
    assert summary.iterations == 2 and not summary.converged and not summary.certified
    assert_encloses(summary, crf_optimum(CHAINS, tag_sequences("abc"), chain_psi, 0, 2))


def test_development_data_keeps_the_best_pass():
    held_out = class_problem(seed=1, count=30)
    model = dual(CLASSES, "multiclass", l2=0.1, dev=held_out, patience=3)
    best = max(one["development_accuracy"] for one in model.summary.history)
    assert np.mean([model.predict_one(x) == y for x, y in held_out]) == pytest.approx(best)


@pytest.mark.parametrize("options", [{"l2": 0}, {"l2": None, "l1": 1}])
def test_the_dual_needs_l2(options):
    with pytest.raises(svmstruct.UsageError, match="needs --l2 above 0"):
        dual(CLASSES, "multiclass", **options)
