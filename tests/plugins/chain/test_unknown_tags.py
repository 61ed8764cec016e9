"""--unknown-tag, in `chain` and in `ner`."""

import itertools

import numpy as np
import pytest

import svmstruct
from helpers.reference import chain_problem, tag_sequences, with_random_weights
from svmstruct.testing import assert_conforms
from svmstruct_chain import Chain


def hide(examples, share=0.4, tag="?"):
    random = np.random.default_rng(0)
    return [(x, tuple(tag if random.random() < share else own for own in y)) for x, y in examples]


def agreeing(y, tags):
    return list(itertools.product(*(tags if tag == "?" else [tag] for tag in y)))


@pytest.mark.parametrize("order", [0, 1, 2])
def test_imputing_and_the_oracle_agree_with_enumeration(order):
    examples = hide(chain_problem(count=10))
    model = with_random_weights(svmstruct.learn(examples, "chain", unknown_tag="?", order=order), seed=order)
    structure = model._structure
    assert model.state.tags.names == ["a", "b", "c"]
    for x, y in examples:

        def worth(other, x=x, y=y):
            return model.score(x, other) + sum(tag not in ("?", own) for tag, own in zip(y, other, strict=True))

        imputed = structure.impute(model.w, x, y)
        assert imputed in agreeing(y, "abc")
        assert worth(imputed) == pytest.approx(max(map(worth, agreeing(y, "abc"))))
        assert worth(structure.most_violated(model.w, x, y, None)) == pytest.approx(
            max(map(worth, tag_sequences("abc")(x)))
        )
    assert_conforms("chain", examples, unknown_tag="?", order=order)


def test_the_primal_is_the_objective_with_the_best_imputations():
    examples = hide(chain_problem(count=12))
    model = svmstruct.learn(examples, "chain", unknown_tag="?", C=10, epsilon=1e-5)
    slacks = []
    for x, y in examples:
        scores = {other: model.score(x, other) for other in tag_sequences("abc")(x)}
        losses = {other: sum(tag not in ("?", own) for tag, own in zip(y, other, strict=True)) for other in scores}
        slacks.append(max(scores[other] + losses[other] for other in scores) - max(map(scores.get, agreeing(y, "abc"))))
    assert model.summary.certified
    assert model.summary.primal == pytest.approx(model.w @ model.w / 2 + 10 * np.mean(slacks), abs=1e-4)


def sentences(count, seed, letters):
    random, examples = np.random.default_rng(seed), []
    for _ in range(count):
        words, tags = [], []
        for kind in random.choice(["PER", "LOC"], 2):
            length = random.integers(1, 4)
            words += [f"w{random.integers(9)}", *(f"{kind[0]}x{random.integers(9)}" for _ in range(length))]
            own = letters[3] if length == 1 else letters[0] + letters[1] * (length - 2) + letters[2]
            tags += ["O", *(f"{letter}-{kind}" for letter in own)]
        examples.append((words, tuple(tags)))
    return examples


@pytest.mark.parametrize(("scheme", "letters"), [("iob2", "BIIB"), ("bioes", "BIES"), ("io", "IIII")])
def test_entities_are_learnt_from_half_their_tags(scheme, letters, tmp_path):
    training, test = sentences(150, 0, letters), sentences(40, 1, letters)
    model = svmstruct.learn(hide(training, 0.5), "ner", unknown_tag="?")
    assert model.state.tags.scheme.name == scheme and model.summary.certified
    model.save(tmp_path / "model")
    model = svmstruct.load(tmp_path / "model")
    assert model.evaluate(test).metrics["f1"] > 0.95
    assert model.evaluate(hide(test)).metrics["accuracy"] > 0.95
    as_outside = svmstruct.learn(hide(training, 0.5, "O"), "ner", scheme=scheme, repair_tags=True)
    assert as_outside.evaluate(test).metrics["f1"] < 0.7


@pytest.mark.parametrize("tag", ["?", "_", "-1", "UNK"])
def test_files_keep_the_tag_and_a_misfit_is_reported(tag, cli, write):
    examples = [*hide(sentences(40, 0, "BIIB"), tag=tag), (["a", "b", "c"], (tag, "O", "I-PER"))]
    blocks = ("".join(f"{word} {own}\n" for word, own in zip(*example, strict=True)) for example in examples)
    done = cli("learn", "--plugin", "ner", "--unknown-tag", tag, "--json", write("data", "\n".join(blocks)), "model")
    assert done.json["rounds"] >= 1 and "1 tags cannot follow" in done.err
    assert "leave out" in cli("classify", "data", "model").err


@pytest.mark.parametrize("options", [{}, {"order": 2}, {"edge_features": True, "pairs": "seen"}], ids=str)
def test_the_crf_sums_over_the_unknown_tags(options):
    examples = hide(chain_problem(count=10))
    model = svmstruct.learn(examples, "chain", unknown_tag="?", learner="crf", l2=1, tolerance=1e-8, **options)

    def objective(w):
        other = svmstruct.Model(model._structure, model._space, w, model.summary)
        chances = [sum(other.probability(x, one) for one in agreeing(y, "abc")) for x, y in examples]
        return w @ w / 2 - np.log(chances).sum()

    step = np.random.default_rng(0).normal(0, 0.01, len(model.w))
    assert model.summary.primal == pytest.approx(objective(model.w))
    assert min(objective(model.w + step), objective(model.w - step)) > model.summary.primal


def test_another_loss_and_a_missing_tag_are_named(notices):
    with pytest.raises(svmstruct.UsageError, match="--loss hamming"):
        svmstruct.learn(hide(chain_problem()), "chain", unknown_tag="?", loss="zero-one")
    assert "rounds" not in svmstruct.learn(chain_problem(), "chain").summary
    svmstruct.learn(chain_problem(), "chain", unknown_tag="?")
    assert "no token has the --unknown-tag" in notices.text


def test_a_subclass_s_scorer_keeps_all_that_it_declares():
    class Errors(svmstruct.Scorer):
        main_metric, lower_is_better, examples = "errors", ("errors",), ()

        def add_examples(self, examples):
            self.examples = examples

        def decisions(self):
            return self.examples

    model = svmstruct.learn(hide(chain_problem()), "chain", unknown_tag="?", max_passes=1)
    scorer = Chain().on_known_tokens(Errors(), model.state)
    scorer.add_examples([("x", "y")])
    assert (scorer.main_metric, scorer.lower_is_better, scorer.decisions()) == ("errors", ("errors",), [("x", "y")])
