"""From a treebank to parses of plain text."""

import zipfile
from xml.etree import ElementTree

import pytest

import svmstruct
from helpers.reference import DATA
from svmstruct_pcfg import Bracket, TextSplitter, Tree, as_drawing, as_svg, parse_tree, read_trees

TREES = DATA / "toy.train.trees"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("parser") / "toy.model"
    svmstruct.learn(TREES, "parser").save(path)
    return path


def test_plain_words_are_tagged_and_parsed(saved):
    scores = svmstruct.classify(svmstruct.load(saved), DATA / "toy.test.trees").metrics
    assert scores["f1"] > 0.95 and scores["tagging_accuracy"] > 0.99 and scores["coverage"] == 1


def test_a_line_is_split_into_sentences_and_tokens(cli, write, saved):
    out = cli("classify", write("new.txt", "Bach plays the cello. She sends it, slowly!\n"), saved, "-").out
    assert [parse_tree(line).words for line in out.splitlines()] == [
        ("Bach", "plays", "the", "cello", "."),
        ("She", "sends", "it", ",", "slowly", "!"),
    ]


@pytest.mark.parametrize("length", [1, 40, 700])
def test_any_words_get_a_parse(saved, length):
    words = (["in", "in", "(", "zebra", "the"] * 140)[:length]
    tree = svmstruct.load(saved).predict_one(words)
    assert tree.parsed and len(tree.words) == length and tree.brackets[0] == ("ROOT", 0, length)
    assert parse_tree(str(tree)).brackets == tree.brackets


def test_gold_tags_are_kept(saved):
    tree = svmstruct.load(saved, gold_tags=True).predict_one([("the", "NNP"), ("cello", "VBZ")])
    assert tree.tags == ("NNP", "VBZ")


@pytest.mark.parametrize("plugin", ["pcfg", "parser"])
@pytest.mark.parametrize(
    ("tags", "spans"),
    [
        pytest.param("DNV", [], id="no root"),
        pytest.param("DNV", [(0, 2)], id="short root"),
        pytest.param("DNV", [(0, 3), (1, 30)], id="beyond the end"),
        pytest.param("DNV", [(0, 3), (-1, 2)], id="before the start"),
        pytest.param("DNV", [(0, 3), (1, 1)], id="empty"),
        pytest.param("DNV", [(0, 3), (0, 2), (1, 3)], id="crossing"),
        pytest.param("DNV", [(0, 3), (2, 3), (0, 2)], id="out of order"),
        pytest.param("DNV", [(0, 3), (0, 1), (0, 2)], id="inner first"),
        pytest.param("DN", [(0, 3)], id="too few tags"),
    ],
)
def test_brackets_that_form_no_tree_are_refused(plugin, tags, spans):
    tree = Tree(("a", "cat", "naps"), tuple(tags), tuple(Bracket("S", *span) for span in spans))
    with pytest.raises(svmstruct.InputError, match=r"brackets that nest.*'a cat naps'"):
        svmstruct.learn([(tree.sentence, tree)], plugin)


def test_a_tree_must_be_as_long_as_its_sentence(saved):
    with pytest.raises(svmstruct.InputError, match="does not fit its sentence of 2 words"):
        svmstruct.load(saved).score("Bach plays", "(ROOT (NNP Bach))")


@pytest.mark.parametrize("token", ["it", ("it", "PRP", "it"), 3])
def test_a_stray_token_among_pairs_is_named(saved, token):
    with pytest.raises(svmstruct.InputError, match=r"all \(word, tag\) pairs, but this one has"):
        svmstruct.load(saved, gold_tags=True).predict_one([("plays", "VBZ"), token])


def test_a_zip_gives_the_trees_of_its_files(tmp_path):
    lines = TREES.read_text().splitlines(keepends=True)
    with zipfile.ZipFile(tmp_path / "bank.zip", "w") as archive:
        archive.writestr("bank/2.mrg", "".join(lines[20:]))
        archive.writestr("bank/1.mrg", "".join(lines[:20]))
    assert list(read_trees(tmp_path / "bank.zip")) == list(read_trees(TREES))


def test_drawings_keep_text_as_text():
    tree = parse_tree("(S (NP (N <b>&)) (V runs))")
    assert as_drawing(tree) == "S\n├─ NP\n│  └─ N <b>&\n└─ V runs\n"
    shown = [one.text for one in ElementTree.fromstring(as_svg(tree)) if one.text]
    assert shown == ["S", "NP", "N", "<b>&", "V", "runs"]


@pytest.mark.parametrize(
    "counts, expected",
    [
        ({"do": 5, "n't": 5, "-": 9}, ("I", "do", "n't", "re", "-", "read")),
        ({"don't": 5, "well-known": 2}, ("I", "don't", "re-read")),
    ],
)
def test_text_is_split_as_the_treebank_does(counts, expected):
    assert TextSplitter(counts).sentences("I don't re-read") == [expected]
