"""Shared kinds, matrices of costs, forbidden labels, independent parts and the batch forms, on a small chain."""

import itertools
import pickle
from collections import Counter

import numpy as np
import pytest
import scipy.sparse

import svmstruct
from helpers.plugins import plugin
from helpers.reference import chain_problem, written_out_optimum
from svmstruct import Found, Kind, Layout, PartRows, Parts, PartsBatch, PluginError
from svmstruct.blocks import PairTable, SparseRows, offsets
from svmstruct.testing import assert_conforms
from svmstruct_chain import ChainSearch

EXACT = {"C": 3, "epsilon": 1e-5, "qp": "block"}
COSTS = np.array([[0, 1, 3], [2, 0, 1], [0.5, 1, 0]])
EXAMPLES = [(x, tuple(map("abc".index, y))) for x, y in chain_problem(longest=3)]
SEARCH = ChainSearch(named=lambda tags: tuple(tags.tolist()))


def outputs(x):
    return list(itertools.product(range(3), repeat=len(x)))


def token_psi(x, y):
    counts = Counter()
    for row, tag in zip(x, y, strict=True):
        counts.update({(tag, feature): value for feature, value in enumerate(row)})
    return counts


def psi(x, y):
    return dict(token_psi(x, y)) | Counter(("step", *pair) for pair in itertools.pairwise(y))


def loss(y, y_hat):
    return COSTS[y, y_hat].sum()


def steps(y):
    return [3 * previous + tag for previous, tag in itertools.pairwise(y)]


def part_marginals(scores):
    log_z, of_tokens, of_steps = SEARCH.marginals(scores["token"], scores["step"].reshape(3, 3))
    return log_z, {"token": of_tokens, "step": of_steps.ravel()}


def parts_batch(examples):
    matrix = scipy.sparse.csr_array(np.concatenate([x for x, _ in examples]))
    rows = SparseRows.from_lengths(np.diff(matrix.indptr), matrix.indices, matrix.data)
    tokens = {"token": PartRows(offsets([len(x) for x, _ in examples]), rows)}
    if examples[0][1] is None:
        return PartsBatch(tokens, None)
    used = [steps(y) for _, y in examples]
    counts = SparseRows.from_lengths(list(map(len, used)), list(itertools.chain.from_iterable(used)))
    return PartsBatch(tokens, {"token": np.concatenate([y for _, y in examples]), "step": counts})


LAYOUT = Layout({"token": Kind(PairTable.full(0, 3, 3), cost=COSTS), "step": Kind(PairTable.full(0, 1, 9), "shared")})
FEATURES = {
    "simple": {
        "parts": lambda x: {"token": Parts(x, 3, COSTS), "step": Parts(None, 9)},
        "chosen": lambda y: {"token": y, "step": steps(y)},
    },
    "batch": {"parts_batch": parts_batch, "weight_layout": lambda: LAYOUT},
}
SEARCHES = {
    "simple": {
        "decode": lambda scores: tuple(SEARCH.best(scores["token"], scores["step"].reshape(3, 3)).output.tolist()),
        "part_marginals": part_marginals,
    },
    "batch": {
        "decode_batch": lambda block: SEARCH.best_batch(block),
        "marginals_batch": lambda block: SEARCH.marginals_batch(block),
        "k_best_batch": lambda block, k: SEARCH.k_best_batch(block, k),
    },
}
FORMS = [("simple", "simple"), ("simple", "batch"), ("batch", "batch")]


def chain(features="simple", searches="batch", **others):
    return plugin(**FEATURES[features] | SEARCHES[searches] | others)


def assert_encloses(summary, optimum):
    assert summary.certified and summary.dual - 1e-6 <= optimum <= summary.primal + 1e-6 <= optimum + 1e-3


@pytest.mark.parametrize(("features", "searches"), FORMS)
def test_each_form_reaches_the_optimum_of_the_written_out_qp(features, searches):
    model = svmstruct.learn(EXAMPLES, chain(features, searches), **EXACT)
    assert_encloses(model.summary, written_out_optimum(EXAMPLES, outputs, psi, loss, 3))
    assert_conforms(chain(features, searches, outputs=outputs), EXAMPLES, rounds=2)


@pytest.mark.parametrize("optimizer", ["lbfgs", "dual"])
@pytest.mark.parametrize(("features", "searches"), FORMS)
def test_each_form_has_the_crf_of_enumeration(features, searches, optimizer):
    options = {"learner": "crf", "l2": 1, "tolerance": 1e-6}
    listed = svmstruct.learn(EXAMPLES, plugin(psi=psi, outputs=outputs), **options)
    model = svmstruct.learn(EXAMPLES, chain(features, searches), optimizer=optimizer, **options)
    assert model.summary.primal == pytest.approx(listed.summary.primal, rel=1e-5)


def test_independent_parts_with_forbidden_labels_need_no_search():
    def allowed(x):
        return np.column_stack([np.ones((len(x), 2), bool), x[:, 0] > -1])

    def legal(x):
        return [y for y in outputs(x) if allowed(x)[range(len(x)), y].all()]

    examples = [(x, y) for x, y in EXAMPLES if y in legal(x)]
    assert any(legal(x) != outputs(x) for x, _ in examples)
    own = plugin(
        parts=lambda x: {"token": Parts(x, 3, COSTS, allowed=allowed(x))},
        chosen=lambda y: {"token": y},
        from_chosen=lambda chosen: tuple(chosen["token"].tolist()),
    )
    assert_encloses(
        svmstruct.learn(examples, own, **EXACT).summary, written_out_optimum(examples, legal, token_psi, loss, 3)
    )
    options = {"learner": "crf", "l2": 1, "tolerance": 1e-6}
    listed = svmstruct.learn(examples, plugin(psi=token_psi, outputs=legal), **options)
    assert svmstruct.learn(examples, own, **options).summary.primal == pytest.approx(listed.summary.primal, rel=1e-5)


@pytest.mark.parametrize("searches", SEARCHES)
def test_cells_can_be_fixed_and_forbidden_under_any_decoder(searches):
    model, x = svmstruct.learn(EXAMPLES, chain("simple", searches), C=3, qp="block"), EXAMPLES[0][0]
    for first, last in itertools.product(range(3), repeat=2):
        legal = [y for y in outputs(x) if y[0] == first and y[2] != last]
        found = model.predict_one(x, fixed=[("token", 0, first)], forbidden=[("token", 2, last)])
        assert found == max(legal, key=lambda y: model.score(x, y))


def word_parts(x):
    return {"token": Parts([[word] for word in x], 3), "step": Parts(None, 9)}


def word_chosen(y):
    return {"token": y, "step": steps(y)}


def test_seen_pairs_reach_their_own_optimum_and_are_stored(tmp_path):
    examples = [("ab", (0, 1)), ("bca", (1, 2, 0)), ("cb", (2, 2)), ("d", (0,))]
    seen = {pair for x, y in examples for pair in zip(x, y, strict=True)}

    def seen_psi(x, y):
        pairs = [pair for pair in zip(x, y, strict=True) if pair in seen]
        return Counter(pairs) + Counter(itertools.pairwise(y))

    own = chain(parts=word_parts, chosen=word_chosen)
    model = svmstruct.learn(examples, own, pairs="seen", **EXACT)
    assert len(model.w) == len(seen) + 9
    optimum = written_out_optimum(examples, outputs, seen_psi, lambda y, y_hat: np.not_equal(y, y_hat).sum(), 3)
    assert_encloses(model.summary, optimum)
    model.save(tmp_path / "model")
    assert svmstruct.load(tmp_path / "model", own).k_best("abdc", 3) == model.k_best("abdc", 3)


WORDS = """
import numpy as np
from svmstruct import Option, Parts, hookimpl
from svmstruct_chain import ChainSearch

SEARCH = ChainSearch(named=lambda tags: "".join(map(str, tags)))

@hookimpl
def read_examples(path):
    return [tuple(line.split()) for line in open(path)]

@hookimpl
def parts(x):
    return {"token": Parts([[letter] for letter in x], 2), "step": Parts(None, 4)}

@hookimpl
def chosen(y):
    tags = np.array(list(map(int, y)))
    return {"token": tags, "step": 2 * tags[:-1] + tags[1:]}

@hookimpl
def decode_batch(block):
    return SEARCH.best_batch(block)

@hookimpl
def k_best_batch(block, k):
    return SEARCH.k_best_batch(block, k)
"""
OWN_OPTIONS = """
@hookimpl
def add_options():
    return [Option("pairs", int, 0), Option("dev", float, 0.0), Option("k_best", str, stage="classify")]
"""


def test_a_plugin_of_parts_has_the_options_of_the_bundled_ones(cli, write):
    data, own = write("data.txt", "ab 01\nba 10\naab 001\n"), write("words.py", WORDS)
    cli("learn", "--plugin", own, "--pairs", "seen", "--dev", data, "-c", 30, data, "model")
    lines = cli("classify", "--plugin", own, "--k-best", 3, data, "model", "-").out.splitlines()
    model = svmstruct.load("model", own)
    assert len(model.w) == 2 + 4
    assert lines[1:6:2] == [y for y, _ in model.k_best("ab", 3)] and lines[1] == "01"
    assert [line.split()[3] for line in lines[:8:2]] == ["1", "2", "3", "1"]
    assert pickle.loads(pickle.dumps(model)).predict_one("ba") == "10"


def test_a_plugin_keeps_its_own_options_of_those_names(cli, write):
    data, own = write("data.txt", "ab 01\nba 10\naab 001\n"), write("words.py", WORDS + OWN_OPTIONS)
    cli("learn", "--plugin", own, "--pairs", 7, "--dev", 0.5, "-c", 30, data, "model")
    assert cli("classify", "--plugin", own, "--k-best", "word", data, "model", "-").out.split() == ["01", "10", "001"]
    model = svmstruct.load("model", own)
    assert (model.options.pairs, model.options.dev, len(model.w)) == (7, 0.5, 2 * 2 + 4)


def with_chosen(**changes):
    def decode_batch(block):
        found = SEARCH.best_batch(block)
        chosen = found.chosen()
        return found._replace(chosen=chosen | {kind: change(chosen[kind]) for kind, change in changes.items()})

    return {"decode_batch": decode_batch}


def with_rows(change):
    def faulty(examples):
        batch = parts_batch(examples)
        return batch._replace(parts={"token": change(batch.parts["token"])})

    return {"parts_batch": faulty}


def shifted(rows, by):
    return SparseRows(rows.starts, rows.indices + np.uint32(by), rows.values)


@pytest.mark.parametrize(
    ("hooks", "named"),
    [
        ({"decode_batch": lambda block: [0] * len(block)}, "decode_batch"),
        ({"decode_batch": lambda block: Found(str, {})}, "decode_batch"),
        (with_chosen(token=lambda tags: tags + 3), "decode_batch.*token"),
        (with_chosen(token=lambda tags: tags[1:]), "decode_batch.*token"),
        (with_chosen(step=lambda counts: shifted(counts, 9)), "decode_batch.*step"),
        (with_chosen(step=lambda counts: counts.indices), "decode_batch.*step"),
        ({"oracle_batch": lambda block: SEARCH.best_batch(block)}, "oracle_batch.*losses"),
        (with_rows(lambda rows: rows._replace(features=shifted(rows.features, 3))), "parts_batch.*token"),
        (with_rows(lambda rows: rows._replace(starts=rows.starts * 2)), "parts_batch.*token"),
        (with_rows(lambda rows: rows._replace(cost_rows=np.full(rows.starts[-1], 3))), "parts_batch.*token"),
        ({"parts_batch": lambda: PartsBatch({}, None)}, "parts_batch.*token"),
    ],
)
def test_a_faulty_batch_is_refused_before_a_kernel_reads_it(hooks, named):
    with pytest.raises(PluginError, match=named):
        svmstruct.learn(EXAMPLES, chain("batch", **hooks), C=1)


@pytest.mark.parametrize(
    "source",
    [
        "import svmstruct\n@svmstruct.hookimpl\ndef predict_batch(w, data, indices): ...",
        "from svmstruct import Violations",
        "from svmstruct.blocks import add_scores",
    ],
)
def test_what_is_gone_points_to_the_changelog(source, write):
    with pytest.raises(PluginError, match="CHANGELOG"):
        svmstruct.learn(EXAMPLES, write("old.py", source))
