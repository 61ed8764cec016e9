"""Independent, naive versions of the mathematics, to test the real ones against."""

import itertools
from collections import Counter
from pathlib import Path

import numpy as np

from svmstruct.model.model import Model

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
DATA = ROOT / "examples/data"

FORMULATIONS = {
    "svm1-margin": {"slack_norm": 1, "rescaling": "margin"},
    "svm1-slack": {"slack_norm": 1, "rescaling": "slack"},
    "svm2-margin": {"slack_norm": 2, "rescaling": "margin"},
    "svm2-slack": {"slack_norm": 2, "rescaling": "slack"},
}


def written_out_optimum(
    examples, outputs, psi, loss, C=None, slack_norm=1, rescaling="margin", weights=None, extra=None
):
    """The primal optimum with one constraint per output, by an interior-point solver. No C means a hard margin."""
    import cvxpy

    terms = [
        (i, y, other, psi(x, y), psi(x, other))
        for i, (x, y) in enumerate(examples)
        for other in outputs(x)
        if other != y
    ]
    names = sorted({name for *_, gold, wrong in terms for name in [*gold, *wrong]}, key=repr)
    differences = np.array([[gold.get(name, 0) - wrong.get(name, 0) for name in names] for *_, gold, wrong in terms])
    losses = np.array([loss(y, other) for _, y, other, *_ in terms], float)
    w, slacks = cvxpy.Variable(len(names)), cvxpy.Variable(len(examples), nonneg=True)
    margins, own = differences @ w, slacks[[i for i, *_ in terms]]
    objective = cvxpy.sum_squares(w) / 2
    if C is None:
        constraint = margins >= 1
    else:
        shares = C / len(examples) * np.array(weights if weights is not None else [1] * len(examples))
        objective += shares @ slacks if slack_norm == 1 else shares @ cvxpy.square(slacks) / 2
        scale = losses if slack_norm == 1 else np.sqrt(losses)
        constraint = margins >= losses - own if rescaling == "margin" else cvxpy.multiply(scale, 1 - margins) <= own
    return cvxpy.Problem(cvxpy.Minimize(objective), [constraint, *(extra(w) if extra else [])]).solve(solver="CLARABEL")


def class_psi(x, y):
    return {(y, feature): value for feature, value in enumerate(x)}


def chain_psi(x, y, order=1, boundary=True, on_edges=False):
    psi = Counter()
    for t, (vector, tag) in enumerate(zip(x, y, strict=True)):
        for feature, value in enumerate(vector):
            psi["emit", tag, feature] += value
            if on_edges and (t or boundary):
                psi["edge", y[t - 1] if t else "start", tag, feature] += value
    for length in range(1, order + 1):
        padded = ["start"] * length + list(y) + ["stop"] if boundary else list(y)
        psi.update(("run", *padded[t : t + length + 1]) for t in range(len(padded) - length))
    return psi


def hamming(y, other):
    return sum(a != b for a, b in zip(y, other, strict=True))


def zero_one(y, other):
    return float(y != other)


def tag_sequences(tags):
    return lambda x: list(itertools.product(tags, repeat=len(x)))


def class_problem(seed=0, count=12, features=3, classes="abc"):
    random = np.random.default_rng(seed)
    centres = random.normal(size=(len(classes), features))
    return [(centres[i % len(classes)] + random.normal(size=features), classes[i % len(classes)]) for i in range(count)]


def chain_problem(seed=0, count=6, features=3, tags="abc", longest=4):
    random = np.random.default_rng(seed)
    centres, examples = random.normal(size=(len(tags), features)), []
    for i in range(count):
        numbers = random.integers(len(tags), size=random.integers(1, longest + 1)) if i else np.arange(len(tags))
        examples.append(
            (centres[numbers] + random.normal(size=(len(numbers), features)), tuple(tags[n] for n in numbers))
        )
    return examples


def with_random_weights(model, seed, scale=1.0):
    w = np.random.default_rng(seed).normal(0, scale, len(model.w))
    return Model(model._structure, model._space, w, model.summary)


def assert_searches_are_exact(model, x, y, outputs, k=4):
    """The best, the k best and every oracle, in simple and batch form, against a list of all outputs."""
    from svmstruct.structure.shard import Shard

    structure, scores = model._structure, {output: model.score(x, output) for output in outputs}
    ranked = sorted(scores.values(), reverse=True)
    assert np.isclose(scores[model.predict_one(x)], ranked[0])
    best = model.k_best(x, k)
    assert len({output for output, _ in best}) == len(best) == min(k, len(outputs))
    assert np.allclose([scores[output] for output, _ in best], ranked[:k])
    for power in (None, 1.0, 0.5, 0.0):

        def violation(output, power=power):
            margin, loss = scores[y] - scores[output], structure.loss(y, output)
            return 0.0 if output == y else loss - margin if power is None else loss**power * (1 - margin)

        largest = max(map(violation, outputs))
        assert np.isclose(max(violation(structure.most_violated(model.w, x, y, power)), 0), largest), power
        batch = Shard(structure, [(x, y)]).violations(model.w, np.arange(1), power)
        found = y if batch.output(0) is None else batch.output(0)
        assert np.isclose(max(violation(found), 0), largest), power
        assert np.isclose(batch.losses[0], structure.loss(y, found))
        assert np.isclose((batch.differences.to_scipy(len(model.w)) @ model.w)[0], scores[y] - scores[found])


def crf_optimum(examples, outputs, psi, l1, l2, weights=None):
    """The least penalised negative log-likelihood, with every output written out, by an interior-point solver."""
    import cvxpy

    listed = [[psi(x, other) for other in [y, *outputs(x)]] for x, y in examples]
    names = sorted({name for vectors in listed for vector in vectors for name in vector}, key=repr)
    w = cvxpy.Variable(len(names))
    objective = l1 * cvxpy.norm1(w) + l2 / 2 * cvxpy.sum_squares(w)
    for vectors, weight in zip(listed, weights or [1] * len(listed), strict=True):
        gold, *others = np.array([[vector.get(name, 0) for name in names] for vector in vectors], float)
        objective += weight * cvxpy.log_sum_exp((np.array(others) - gold) @ w)
    return cvxpy.Problem(cvxpy.Minimize(objective)).solve(solver="CLARABEL")
