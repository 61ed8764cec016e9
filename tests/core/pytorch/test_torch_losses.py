"""The losses of `svmstruct.torch`, against enumeration with torch's own gradients."""

import numpy as np
import pytest

import svmstruct
from helpers import lattices, parts
from helpers.plugins import plugin
from helpers.reference import ROOT, chain_problem

torch = pytest.importorskip("torch", reason="the extra `torch` is not installed")
from svmstruct.torch import Task, crf_loss, decode, hinge_loss  # noqa: E402


def lattice_scores(x):
    return {"node": (len(x.features), lattices.LABELS), "rule": (lattices.SHARED,)}


def lattice_total(x, y, scores):
    return sum(scores["node"][cell] for cell in y) + scores["rule"][lattices.chosen(x, y)["rule"]].sum()


def parts_scores(x):
    return {"item": (len(x), 2), "tie": (len(parts.pairs(x)), 1), "flags": (1, 2)}


def parts_total(x, y, scores):
    return parts.total(x, (list(y[0]), y[1], torch.tensor(y[2]).double()), scores)


CASES = {
    "lattice": (
        lattices.on_lattice(),
        lattices.examples(3),
        lattices.outputs,
        lattices.differing_parts,
        lattice_scores,
        lattice_total,
    ),
    "parts": (plugin(**parts.hooks()), parts.problem(count=3), parts.outputs, parts.loss, parts_scores, parts_total),
}


def random_scores(xs, shapes, dtype=torch.float64):
    torch.manual_seed(0)
    return [
        {kind: torch.randn(shape, dtype=dtype, requires_grad=True) for kind, shape in shapes(x).items()} for x in xs
    ]


@pytest.mark.parametrize("name", CASES)
def test_losses_gradients_and_outputs_are_those_of_enumeration(name):
    own, examples, outputs, loss, shapes, total = CASES[name]
    xs, ys = zip(*examples, strict=True)
    scores, expected, best = random_scores(xs, shapes), {crf_loss: [], hinge_loss: []}, []
    for x, y, one in zip(xs, ys, scores, strict=True):
        totals = torch.stack([total(x, output, one) for output in outputs(x)])
        costs = torch.tensor([loss(y, output) for output in outputs(x)], dtype=torch.float64)
        expected[crf_loss].append(totals.logsumexp(0) - total(x, y, one))
        expected[hinge_loss].append((totals + costs).max() - total(x, y, one))
        best.append(outputs(x)[totals.argmax()])
    assert decode(own, xs, scores) == best
    leaves, factors = [tensor for one in scores for tensor in one.values()], torch.tensor([1.0, -2, 3]).double()
    for function, listed in expected.items():
        found, right = function(own, xs, ys, scores), torch.stack(listed)
        torch.testing.assert_close(found, right)
        slopes = [
            torch.autograd.grad(one @ factors, leaves, retain_graph=True, materialize_grads=True)
            for one in (found, right)
        ]
        torch.testing.assert_close(*slopes)


def test_gradcheck_with_a_shared_kind_in_one_tensor():
    xs, ys = zip(*lattices.examples(2), strict=True)
    first, second = random_scores(xs, lattice_scores)

    def loss(one, other, rule):
        return crf_loss(CASES["lattice"][0], xs, ys, [{"node": one, "rule": rule}, {"node": other, "rule": rule}])

    assert torch.autograd.gradcheck(loss, (first["node"], second["node"], first["rule"]))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_the_loss_and_the_gradient_keep_the_type(dtype):
    xs, ys = zip(*parts.problem(count=2), strict=True)
    scores = random_scores(xs, parts_scores, dtype)
    losses = crf_loss(CASES["parts"][0], xs, ys, scores)
    losses.sum().backward()
    assert losses.dtype == scores[0]["item"].grad.dtype == dtype


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            lambda scores: scores | {"item": scores["item"][:1]},
            r"example 2: .* 'item' have the shape \(1, 2\), and must have \(2, 2\)",
        ),
        (lambda scores: scores | {"tie": scores["tie"] * np.nan}, "example 2: .* 'tie' hold NaN"),
        (lambda scores: {"item": scores["item"]}, "example 2: .* 'tie' must be a tensor"),
        (lambda scores: scores | {"other": scores["tie"]}, "example 2: the scores must be a dict for the kinds"),
    ],
)
def test_bad_scores_are_named(change, cause):
    xs, ys = zip(*parts.problem(count=2), strict=True)
    scores = random_scores(xs, parts_scores)
    with pytest.raises(svmstruct.Error, match=cause):
        hinge_loss(CASES["parts"][0], xs, ys, [scores[0], change(scores[1])])


def test_a_plugin_with_a_state_needs_a_task_or_a_model():
    examples = chain_problem()
    xs, ys = zip(*examples, strict=True)
    task = Task("chain", examples, boundary=False)
    scores = [{kind: torch.zeros(shape) for kind, shape in task.shapes(x).items()} for x in xs]
    assert crf_loss(task, xs, ys, scores).tolist() == pytest.approx([len(y) * np.log(3) for y in ys])
    model = svmstruct.learn(examples, "chain", boundary=False, max_passes=1, qp="block")
    assert hinge_loss(model, xs, ys, scores).tolist() == list(map(len, ys))
    with pytest.raises(svmstruct.UsageError, match="Task"):
        decode(str(ROOT / "examples/plugins/segments.py"), xs, scores)
