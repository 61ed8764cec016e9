import json

import pytest
from hypothesis import given, strategies as st

import svmstruct
from helpers.reference import DATA, assert_searches_are_exact, with_random_weights
from helpers.tag_schemes import WRITTEN, is_legal, legal_sequences
from svmstruct_chain import Pinned
from svmstruct_ner import entities
from svmstruct_ner.detection import detect
from svmstruct_ner.schemes import Scheme


def random_model(name, seed, **options):
    model = svmstruct.learn([(list("abcod"), WRITTEN[name].split())], "ner", C=1, qp="block", max_passes=1, **options)
    return with_random_weights(model, seed, 0.15)


@pytest.mark.parametrize("name", WRITTEN)
def test_the_scheme_is_detected_and_written_back(name):
    y = tuple(WRITTEN[name].split())
    assert detect([y]).scheme.name == name
    assert svmstruct.learn([(list("abcod"), y)], "ner", qp="block").predict_one(list("abcod")) == y


@given(
    st.sampled_from(list(WRITTEN)),
    st.sampled_from(["iob2", "bioes"]),
    st.integers(0, 2),
    st.sampled_from([None, 0.5, 2]),
    st.integers(0, 10**6),
)
def test_searches_cover_just_the_legal_sequences(name, inner, order, recall_weight, seed):
    model = random_model(name, seed, inner_scheme=inner, order=order, recall_weight=recall_weight)
    legal, x = legal_sequences(name, 3), list("bod")
    assert_searches_are_exact(model, x, legal[seed % len(legal)], legal)
    assert {y for y, _ in model.k_best(x, 999)} == set(legal)


@given(st.sampled_from(list(WRITTEN)), st.integers(1, 3), st.integers(0, 10**6))
def test_a_beam_gives_legal_sequences(name, beam, seed):
    assert is_legal(name, random_model(name, seed, beam=beam).predict_one(list("dabcba")))


def test_pins_are_in_the_users_scheme():
    model = random_model("iob2", 0)
    assert {y for y, _ in model.k_best(Pinned(list("abc"), {1: "I-Y"}), 99)} == {
        y for y in legal_sequences("iob2", 3) if y[1] == "I-Y"
    }
    with pytest.raises(svmstruct.InputError, match="no legal sequence"):
        model.predict_one(Pinned(list("ab"), {0: "O", 1: "I-Y"}))


def test_stray_tags_are_repaired_with_a_notice(notices):
    examples = [(list("abc"), ["B-X", "O", "B-X"]), (list("de"), ["O", "I-X"])]
    assert svmstruct.learn(examples, "ner", qp="block").predict_one(list("de")) == ("O", "B-X")
    assert "iob2; repaired 1 stray" in notices.text


tags = st.sampled_from(["O", *(f"{prefix}-{kind}" for prefix in "BIES" for kind in ("X", "Y-Z"))])


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.lists(st.tuples(tags, tags), min_size=1, max_size=8), min_size=1, max_size=5))
def test_scores_agree_with_seqeval(write, sentences):
    from seqeval import metrics

    gold, guess = ([[pair[side] for pair in sentence] for sentence in sentences] for side in (0, 1))
    files = [
        write(name, "\n".join("".join(f"w {tag}\n" for tag in y) for y in ys))
        for name, ys in [("g", gold), ("p", guess)]
    ]
    ours = svmstruct.evaluate(*files, "ner").metrics
    for name in ("precision", "recall", "f1", "accuracy"):
        assert ours[name] == pytest.approx(getattr(metrics, f"{name}_score")(gold, guess))


def test_the_loss_trades_precision_for_recall():
    examples = [(["w"], ["B-X"])] * 2 + [(["w"], ["O"])] * 3
    predictions = [
        svmstruct.learn(examples, "ner", rescaling="slack", recall_weight=r, qp="block").predict_one(["w"])
        for r in (1, 3)
    ]
    assert predictions == [("O",), ("B-X",)]


def test_entities_as_json_markup_and_html(cli, write):
    cli("learn", "--plugin", "ner", "--qp", "block", DATA / "namen.train.conll", "model")
    text = write("text", "Ja <b>.  Franz  Liszt wohnt in Weimar.\n")

    def output(kind):
        return cli("classify", "--output", kind, text, "model", "-").out

    found = [one for one in map(json.loads, output("jsonl").splitlines()) if one["sentence"] == 1]
    assert [(one["type"], one["text"], one["start"], one["end"]) for one in found] == [
        ("Per", "Franz  Liszt", 0, 12),
        ("Place", "Weimar", 22, 28),
    ]
    assert output("markup").endswith("[Per Franz  Liszt] wohnt in [Place Weimar].\n") and "\x1b[" in output("colour")
    assert (
        "Weimar<small>Place" in output("html") and "<b>" not in output("html") and output("html").count("DOCTYPE") == 1
    )
    assert entities(svmstruct.load("model"), "Wir fahren nach Bonn.")[0][:4] == ("Place", "Bonn", 16, 20)


def test_plain_tags_may_look_like_prefixes():
    assert Scheme("plain", "0").spans(["B", "B", "0", "S"]) == [("B", 0, 2), ("S", 3, 4)]
