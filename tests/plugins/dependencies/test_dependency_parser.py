"""The plugin `dependencies`."""

import itertools
import pickle
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, strategies as st

import svmstruct
from helpers.reference import ROOT, SHARED, with_random_weights
from svmstruct_dependencies import Parse
from svmstruct_dependencies.drawing import draw_parses
from svmstruct_dependencies.eisner import made_projective

TRAIN, TEST = (ROOT / f"examples/plugins/data/trees.{part}.conllu" for part in ("train", "test"))
MULTIWORD = """# sent_id = a
# text = zum Haus
1-2\tzum\t_\t_\t_\t_\t_\t_\t_\t_
1\tzu\tzu\tADP\tAPPR\t_\t3\tcase\t3:case\t_
2\tdem\tder\tDET\tART\tCase=Dat\t3\tdet\t3:det\t_
2.1\tdas\t_\t_\t_\t_\t_\t_\t3:dep\t_
3\tgroßen Haus\tHaus\tNOUN\tNN\tCase=Dat\t0\troot\t0:root\tSpaceAfter=No

"""


@pytest.fixture(scope="module")
def model():
    return svmstruct.learn(TRAIN, "dependencies")


def conllu(*rows):
    """Each word is (UPOS, head, relation)."""
    return (
        "".join(f"{n}\tw{n}\t_\t{tag}\t_\t_\t{head}\t{label}\t_\t_\n" for n, (tag, head, label) in enumerate(rows, 1))
        + "\n"
    )


def is_tree(heads):
    nodes = range(1, len(heads) + 1)
    for _ in heads:
        nodes = [heads[node - 1] for node in nodes if node]
    return heads.count(0) == 1 and not any(nodes)


def is_projective(heads):
    arcs = [sorted(arc) for arc in enumerate(heads, 1)]
    return not any(a < c < b < d for (a, b), (c, d) in itertools.permutations(arcs, 2))


def trees_of(length):
    return list(filter(is_tree, itertools.product(range(length + 1), repeat=length)))


def test_it_learns_a_toy_treebank(model):
    metrics = svmstruct.classify(model, TEST).metrics
    assert model.summary.certified
    assert min(metrics["uas"], metrics["las"], metrics["upos"]) > 0.85
    parse = pickle.loads(pickle.dumps(model)).predict_one("the child sees a teacher.")
    assert parse.words == ("the", "child", "sees", "a", "teacher", ".")
    assert parse.heads == (2, 3, 0, 5, 3, 3)
    assert parse.labels == ("det", "nsubj", "root", "det", "obj", "punct")


@pytest.mark.parametrize("length", range(1, 6))
def test_the_lattice_has_each_projective_tree_once_with_its_score(model, length):
    random, words = with_random_weights(model, length), ["the", "child", "of", "teacher", "sees"][:length]
    blank = ("_",) * length
    scores = {heads: random.score(words, (heads, blank, blank)) for heads in filter(is_projective, trees_of(length))}
    found = random.k_best(words, 1000)
    assert [parse.heads for parse, _ in found] == sorted(scores, key=scores.get, reverse=True)


def test_lifting_changes_only_trees_with_crossing_arcs():
    for heads in trees_of(5):
        lifted = made_projective(heads)
        assert is_tree(lifted)
        assert is_projective(lifted)
        assert (lifted == heads) == is_projective(heads)
    assert made_projective((2, 0, 2, 1)) == (2, 0, 2, 2)


WORDS = st.sampled_from(
    ["the", "child", "sees", "of", ".", ",", "Zwölf", "#", "_", "1-2", "<b>", "\x1b", "don't", "青石", "?!"]
)


@given(st.lists(st.tuples(WORDS, st.sampled_from([" ", "", "\t", "\n", "\u00a0 "])), min_size=1, max_size=25))
def test_every_output_is_a_tree_in_valid_conllu(model, tmp_path_factory, pieces):
    folder = tmp_path_factory.mktemp("parses")
    text = "So " + "".join(word + gap for word, gap in pieces)
    (folder / "text").write_text(text, encoding="utf-8")
    svmstruct.classify(with_random_weights(model, len(pieces)), folder / "text", folder / "out")
    *sentences, rest = (folder / "out").read_text(encoding="utf-8").split("\n\n")
    assert rest == ""
    letters = ""
    for number, sentence in enumerate(sentences, 1):
        identifier, spelt, *lines = sentence.split("\n")
        rows = [line.split("\t") for line in lines]
        assert identifier == f"# sent_id = {number}"
        assert all(len(row) == 10 and all(row) for row in rows)
        assert [row[0] for row in rows] == [str(place + 1) for place in range(len(rows))]
        assert is_tree([int(row[6]) for row in rows])
        assert all((row[6] == "0") == (row[7] == "root") for row in rows)
        assert spelt == "# text = " + "".join(row[1] + " " * (row[9] == "_") for row in rows).rstrip()
        letters += "".join(row[1] for row in rows)
    assert letters == "".join(text.split())


def test_only_tags_heads_and_relations_change_and_no_other_column_is_read(model, write, tmp_path):
    def parsed(text):
        svmstruct.classify(model, write("in.conllu", text), tmp_path / "out")
        return [line.split("\t") for line in (tmp_path / "out").read_text(encoding="utf-8").split("\n")]

    given_rows, rows = [line.split("\t") for line in MULTIWORD.split("\n")], parsed(MULTIWORD)
    for before, after in zip(given_rows, rows, strict=True):
        kept = [0, 1, 2, 4, 5, 8, 9] if before[0].isdigit() else range(len(before))
        assert [after[column] for column in kept] == [before[column] for column in kept]
    bare = "".join("\t".join([*row[:2], *"________"]) + "\n" for row in given_rows if row[0].isdigit())
    own, without = ([[row[3], *row[6:8]] for row in one if row[0].isdigit()] for one in (rows, parsed(bare)))
    assert own == without


def test_scores_worked_by_hand(cli, write):
    """Of 6 words, 4 have the right head, and 3 of those the right relation. Punctuation counts, subtypes do not."""
    first = conllu(("DET", 2, "det"), ("NOUN", 3, "nsubj:pass"), ("VERB", 0, "root"), ("PUNCT", 3, "punct"))
    guess = conllu(("DET", 2, "amod"), ("PROPN", 3, "nsubj"), ("VERB", 0, "root"), ("PUNCT", 2, "punct"))
    gold = write("gold", first + conllu(("VERB", 0, "root"), ("ADV", 1, "advmod")))
    predicted = write("predicted", guess + conllu(("VERB", 2, "root"), ("ADV", 1, "advmod:emph")))
    metrics = cli("evaluate", "--plugin", "dependencies", "--json", gold, predicted).json["metrics"]
    assert metrics == pytest.approx({"uas": 4 / 6, "las": 3 / 6, "upos": 5 / 6, "words": 6, "loss": 1})


def test_sentences_that_are_no_trees_are_left_out_and_counted(cli, write):
    flawed = conllu(("X", 0, "root"), ("X", 0, "root")) + conllu(("X", 0, "root"), ("X", 3, "dep"), ("X", 2, "dep"))
    train = write("train.conllu", flawed + TRAIN.read_text(encoding="utf-8"))
    learnt = cli("learn", "--plugin", "dependencies", "--json", train, "model")
    assert "left out 2 of 26 sentences, which have several roots or a cycle (the first is at line 1)" in learnt.err
    assert learnt.json["examples"] == 24
    assert cli("classify", "--json", "--report", "page.html", train, "model").json["examples"] == 26
    assert "<svg" in Path("page.html").read_text(encoding="utf-8")


def test_gold_tags_come_from_the_input(cli, write):
    cli("learn", "--plugin", "dependencies", "--gold-tags", TRAIN, "model")
    assert cli("classify", "--json", TEST, "model").json["metrics"]["upos"] == 1
    assert "text:1: --gold-tags needs the UPOS" in cli("classify", write("text", "a cat"), "model", status=1).message
    assert svmstruct.load("model").predict_one([("zork", "NOUN"), ("blips", "VERB")]).tags == ("NOUN", "VERB")


def test_from_python_with_one_tag_and_one_label_and_the_crf(cli, write):
    examples = [(["a", "b"], ([2, 0], ["x", "root"], ["T", "T"])), (["b", "c"], ([0, 1], ["root", "x"], ["T", "T"]))]
    svmstruct.learn(examples, "dependencies", learner="crf").save("model")
    assert svmstruct.load("model").predict_one(["a", "b"])[:3] == ((2, 0), ("x", "root"), ("T", "T"))
    out = cli("classify", "--probabilities", write("text", "a b"), "model", "-").out
    confidence = float(out.splitlines()[2].rpartition("Confidence=")[2])
    assert confidence == pytest.approx(svmstruct.load("model").probability(*examples[0]), abs=1e-5)


def test_word_vectors(write):
    vectors = write("words.vec", "the 1 0 0\nchild 0 1 0\nteacher 0 1 1\nsees 1 0 1\n")
    model = pickle.loads(pickle.dumps(svmstruct.learn(TRAIN, "dependencies", vectors=vectors)))
    assert svmstruct.classify(model, TEST).metrics["las"] > 0.85


def test_weights_have_names(model):
    named = model.psi(["the", "child"], Parse((2, 0), ("det", "root"), ("DET", "NOUN")))
    assert named["arcs", "h.tag=NOUN d.tag=DET distance=-1"] == 1
    assert named["siblings", "left of NOUN: ‹none›, then DET"] == 1
    assert named["left of its head NOUN", "lower[0]=the"] == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [("(S (NP (D a) (N cat)))\n", "expected CoNLL-U"), (conllu(*[("X", 0, "root")] * 501), "from 1 to 500 words")],
    ids=["brackets", "too long"],
)
def test_bad_input_is_refused(model, write, text, cause):
    with pytest.raises(svmstruct.InputError, match=cause):
        svmstruct.classify(model, write("input", text))


def test_words_stay_text_in_the_drawing():
    parse = Parse((2, 0), ("<i>", "root"), ("&", "X"))
    page = ElementTree.fromstring(f"<div>{draw_parses(['<b>', 'x'], parse._replace(heads=(0, 1)), parse)}</div>")
    assert {"<b>", "<i>", "&"} <= {node.text for node in page.iter("text")}
    assert len([node for node in page.iter("path") if node.get("stroke") == "#c00"]) == 4


@pytest.mark.skipif(not (SHARED / "data/ud-afrikaans").exists(), reason="the reference corpora (../shared) are absent")
def test_a_small_real_treebank(write):
    blocks = (SHARED / "data/ud-afrikaans/af_afribooms-ud-dev.conllu").read_text(encoding="utf-8").split("\n\n")
    train, test = (
        write(name, "\n\n".join(own) + "\n\n") for name, own in [("a", blocks[:120]), ("b", blocks[120:190])]
    )
    model = svmstruct.learn(train, "dependencies")
    assert svmstruct.classify(model, test).metrics["las"] > 0.55
    assert np.count_nonzero(model.w) > 10_000
