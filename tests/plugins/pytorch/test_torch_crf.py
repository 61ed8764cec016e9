"""`svmstruct.torch.CRF`, against pytorch-crf and against enumeration."""

import itertools

import pytest
from hypothesis import given, strategies as st

torch = pytest.importorskip("torch", reason="the extra `torch` is not installed")
torchcrf = pytest.importorskip("torchcrf")
from svmstruct import UsageError  # noqa: E402
from svmstruct.torch import CRF  # noqa: E402
from svmstruct_ner import legal_steps  # noqa: E402

NAMES = ["O", "B-X", "I-X", "B-Y", "I-Y"]


@given(
    st.integers(0, 10**6),
    st.integers(1, 11),
    st.booleans(),
    st.sampled_from(["none", "sum", "mean", "token_mean"]),
    st.sampled_from([1, 300]),
)
def test_it_equals_pytorch_crf(seed, count, batch_first, reduction, scale):
    torch.manual_seed(seed)
    peer, ours = torchcrf.CRF(count, batch_first).double(), CRF(count, batch_first).double()
    ours.load_state_dict({name: torch.randn_like(value) * scale for name, value in peer.state_dict().items()})
    peer.load_state_dict(ours.state_dict())
    given = (
        torch.randn(4, 6, count).double() * scale,
        torch.randint(count, (4, 6)),
        torch.arange(6) < torch.randint(1, 7, (4, 1)),
    )
    emissions, tags, mask = (tensor if batch_first else tensor.transpose(0, 1) for tensor in given)
    emissions.requires_grad_()
    values = [crf(emissions, tags, mask, reduction) for crf in (ours, peer)]
    torch.testing.assert_close(*values)
    factors = torch.rand_like(values[0])
    slopes = [
        torch.autograd.grad(value, [emissions, *crf.parameters()], factors)
        for value, crf in zip(values, (ours, peer), strict=True)
    ]
    torch.testing.assert_close(*slopes)
    assert ours.decode(emissions, mask) == peer.decode(emissions, mask) and repr(ours) == repr(peer)


@given(st.integers(0, 10**6), st.sampled_from([[1, 2, 0], [-100, 2, -1], [-1, -1, -1]]))
def test_what_it_adds_agrees_with_enumeration(seed, known):
    torch.manual_seed(seed)
    crf, emissions = CRF(5, batch_first=True, tag_names=NAMES).double(), torch.randn(1, 5, 5).double().requires_grad_()
    mask = torch.tensor([[0, 1, 0, 1, 1]])
    tags, kept = torch.tensor([[9, known[0], 9, *known[1:]]]), emissions[0, [1, 3, 4]]
    paths = [
        path
        for path in itertools.product(range(5), repeat=3)
        if all(tag not in (2, 4) or previous in (tag - 1, tag) for previous, tag in itertools.pairwise([0, *path]))
    ]
    rows = torch.tensor(paths)
    totals = kept[range(3), rows].sum(1) + crf.transitions[rows[:, :-1], rows[:, 1:]].sum(1)
    totals = totals + crf.start_transitions[rows[:, 0]] + crf.end_transitions[rows[:, -1]]
    costs = ((rows != torch.tensor(known)) & (torch.tensor(known) >= 0)).sum(1)
    expected = totals[costs == 0].logsumexp(0) - totals.logsumexp(0), (totals + costs).max() - totals[costs == 0].max()
    for found, right in zip((crf(emissions, tags, mask), crf.hinge(emissions, tags, mask)), expected, strict=True):
        torch.testing.assert_close(found, right)
        leaves = [emissions, *crf.parameters()]
        torch.testing.assert_close(*(torch.autograd.grad(one, leaves, retain_graph=True) for one in (found, right)))
    assert crf.k_best(emissions, 4, mask) == [rows[totals.argsort(descending=True)[:4]].tolist()]
    torch.testing.assert_close(crf.marginals(emissions, mask), torch.autograd.grad(totals.logsumexp(0), emissions)[0])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_emissions(dtype):
    crf, emissions = CRF(3), torch.randn(4, 2, 3).to(dtype).requires_grad_()
    crf(emissions, torch.zeros(4, 2, dtype=torch.long)).backward()
    assert (emissions.grad.dtype, crf.transitions.grad.dtype) == (dtype, torch.float32)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"emissions": torch.zeros(2, 1, 4)}, r"emissions have the shape \(2, 1, 4\)"),
        ({"emissions": torch.full((2, 1, 5), torch.nan)}, "emissions hold NaN"),
        ({"tags": torch.zeros(1, 2, dtype=torch.long)}, r"tags has the shape \(1, 2\)"),
        ({"tags": torch.tensor([[0], [5]])}, "below 5"),
        ({"tags": torch.tensor([[0], [2]])}, "sequence 0 are illegal"),
        ({"mask": torch.zeros(2, 1)}, "keeps no token of sequence 0"),
        ({"reduction": "all"}, "invalid reduction"),
    ],
)
def test_bad_input_is_named(change, cause):
    with pytest.raises(ValueError, match=cause):
        CRF(5, tag_names=NAMES)(**{"emissions": torch.zeros(2, 1, 5), "tags": torch.tensor([[1], [2]])} | change)


@pytest.mark.parametrize(
    ("letters", "scheme", "legal"),
    [
        ("BI", None, "OO OB BO BB BI IO IB II ^O ^B O^ B^ I^"),
        ("BI", "iob1", "OO OI BO BB BI IO IB II ^O ^I O^ B^ I^"),
        ("BILU", None, "OO OB OU BI BL II IL LO LB LU UO UB UU ^O ^B ^U O^ L^ U^"),
    ],
)
def test_the_legal_steps_of_a_scheme(letters, scheme, legal):
    names, steps = f"O{letters}^", legal_steps(["O", *(f"{letter}-X" for letter in letters)], scheme)
    assert {names[a] + names[b] for a, b in zip(*steps.nonzero(), strict=True)} == set(legal.split())
    with pytest.raises(UsageError):
        legal_steps(["O", "B-X", "I-X", "S-X"], "iob2")
