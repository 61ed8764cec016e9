"""The model does not depend on who does the work."""

import numpy as np
import pytest

import svmstruct
from helpers.plugins import OUTPUTS, SOUND, dense_psi, plugin
from helpers.reference import DATA, chain_problem, class_problem


@pytest.mark.parametrize("learner", [{"qp": "block"}, {"one_slack": True, "qp": "block"}, {"learner": "crf"}])
@pytest.mark.parametrize(
    ("structure", "data"),
    [("multiclass", class_problem(count=700)), ("chain", chain_problem(count=300)), ("pcfg", DATA / "toy.train.trees")],
)
def test_threads_give_identical_weights(structure, data, learner):
    first, *others = (svmstruct.learn(data, structure, jobs=jobs, max_passes=6, **learner).w for jobs in (1, 2, 8))
    assert first.any() and all(np.array_equal(first, w) for w in others)


@pytest.mark.parametrize("learner", [{"qp": "block"}, {"learner": "crf"}])
def test_processes_give_identical_weights(write, learner):
    path = write("mine.py", SOUND + OUTPUTS)
    assert dict(svmstruct.learn(path, path, jobs=3, **learner).w) == dict(svmstruct.learn(path, path, **learner).w)
    local = plugin(psi=dense_psi, outputs=lambda: "abc")
    assert np.array_equal(*(svmstruct.learn(class_problem(count=70), local, jobs=jobs, **learner).w for jobs in (1, 2)))


def test_an_error_in_a_process_shows_the_users_code(cli, write):
    write(
        "mine.py",
        SOUND.replace(
            "    scores, steps = tables(w, x)", "    scores, steps = tables(w, x) if x[0] != 'd' else {}['oops']"
        ),
    )
    result = cli("learn", "--plugin", "mine.py", "--jobs", 2, "-c", 1, "mine.py", "model", status=1)
    assert "{}['oops']" in result.err and "most_violated raised KeyError: 'oops' (example 6)" in result.message
