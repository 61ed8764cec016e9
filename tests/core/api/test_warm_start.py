import pytest

import svmstruct
from helpers.plugins import plugin
from helpers.reference import DATA, class_problem, class_psi


@pytest.mark.parametrize(
    "learner", [{"C": 5, "epsilon": 1e-5, "qp": "block"}, {"learner": "crf", "l2": 1, "tolerance": 1e-6}]
)
@pytest.mark.parametrize("structure", ["multiclass", plugin(psi=class_psi, outputs=lambda: "0abc")])
def test_new_features_and_labels_reach_the_cold_optimum(structure, learner):
    old, examples = svmstruct.learn(class_problem(), structure, **learner), class_problem(features=5, classes="0abc")
    warm, cold = (svmstruct.learn(examples, structure, warm_start=start, **learner) for start in (old, None))
    assert warm.summary.converged and warm.summary.primal == pytest.approx(cold.summary.primal, rel=1e-4)


@pytest.mark.parametrize("learner", ["--qp=block", "--learner=crf"])
def test_the_old_weights_are_found_by_name(cli, write, learner):
    train = DATA / "wortarten.train.conll"
    more = write("more", "Ach\tAusruf\n\n" + train.read_text(encoding="utf-8"))
    cli("learn", "--plugin", "tagger", learner, train, "old")
    warm, cold = (
        cli("learn", "--plugin", "tagger", learner, "--json", "--max-passes", 1, *flags, more, "new")
        for flags in (["--warm-start", "old"], [])
    )
    assert warm.json["primal"] < 0.8 * cold.json["primal"]
    assert (
        "the model is for tagger"
        in cli("learn", "--plugin", "ner", "--warm-start", "old", DATA / "namen.train.conll", "new", status=1).err
    )
