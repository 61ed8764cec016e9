import zipfile

import pytest
from hypothesis import given, strategies as st

import svmstruct
from helpers.reference import DATA, SHARED
from svmstruct_pcfg import Tree, parse_tree, read_trees

TRAIN, TEST = DATA / "toy.train.trees", DATA / "toy.test.trees"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="the reference corpora (../shared) are absent")


def test_penn_conventions_are_removed():
    tree = parse_tree("( (S-TPC-1\n (NP-SBJ=2 (-NONE- *))\n (VP (VB\n go) (NP (NP (-NONE- *T*)))) (-LRB- -LRB-)) )")
    assert str(tree) == "( (S (VP (VB go)) (-LRB- -LRB-)))" and tree.words == ("go", "(")
    assert tree == parse_tree("(TOP (S (VP (VB go)) (-LRB- ()))")


@given(st.lists(st.text("ab()<&/é\xa0", min_size=1, max_size=4), min_size=1, max_size=5))
def test_any_words_survive_a_round_trip(words):
    tree = Tree(tuple(words), ("T",) * len(words), (("ROOT", 0, len(words)), ("X", 0, 1)))
    assert parse_tree(str(tree)) == tree


def test_deep_trees_do_not_overflow_the_stack(cli, write):
    deep = write("deep", "(ROOT " + "(S (A a) " * 20_000 + "(A a)" + ")" * 20_001 + "\n")
    (tree,) = read_trees(deep)
    assert str(tree) + "\n" == deep.read_text()
    assert cli("evaluate", "--plugin", "pcfg", "--json", deep, deep).json["metrics"]["f1"] == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("(ROOT (A a))\n\n(ROOT\n  (S (A a)\n(ROOT (A a))\n", "trees:3: unbalanced"),
        ("(S (A a))\n(S\n  (B (A a)))\n  (A a))\n", "trees:2: unbalanced"),
        ("(S (A a))\n(S\n (A a)\n", "trees:2: unbalanced"),
        ("( (S (A a))\n( (S (A a)))\n", "trees:1: unbalanced"),
        ("(S (NP the dog))", "trees:1: the word 'the' has no tag"),
        ("(S (-NONE- *))", "trees:1: the tree has no words"),
        ("a 1:1\nb 2:1\n", "--plugin multiclass"),
        ("(R " + "(A " * 30 + "(x y)" + ")" * 31, "limit"),
    ],
)
def test_bad_trees(cli, write, content, message):
    assert message in cli("learn", "--plugin", "pcfg", write("trees", content), "model", status=1).message


def test_every_sentence_keeps_its_line(cli, write):
    cli("learn", "--plugin", "pcfg", "--learner", "mle", "--max-length", 6, TRAIN, "model")
    sentences = write("tagged", "(/NNP plays/VBZ\nthe/DT the/DT\nPRP VBZ\n" + "it/PRP " * 7 + "\n")
    result = cli("classify", "--json", sentences, "model", out := write("out", ""))
    assert result.json == {"examples": 3, "metrics": None}
    assert "1 sentence without a parse" in result.err and "1 sentence longer than 6" in result.err
    lines = out.read_text().splitlines()
    assert lines[:2] == ["(ROOT (S (NP (NNP -LRB-)) (VP (VBZ plays))))", "(ROOT (DT the) (DT the))"] and len(lines) == 4
    assert "plain:1: expected word/TAG" in cli("classify", write("plain", "it plays\n"), "model", status=1).message
    assert cli("classify", "--k-best", 2, sentences, "model", "-").out.count("\n\n") == 4


def test_a_lexical_model_parses_plain_and_unknown_words(tmp_path):
    svmstruct.learn(TRAIN, "pcfg", lexical=True, features="spans", qp="block").save(tmp_path / "model")
    model = svmstruct.load(tmp_path / "model")
    assert model.predict_one("She plays the harp").tags == ("PRP", "VBZ", "DT", "NN")
    assert svmstruct.classify(model, TEST).metrics["f1"] > 0.9


def test_rare_words_back_off_to_their_shape_and_suffix():
    stems = [a + b + c for a in "bdfgk" for b in "aeiou" for c in "lmnprt"]
    trees = [parse_tree(f"(ROOT ({tag} {stem}{end}))") for stem in stems for tag, end in [("V", "ing"), ("R", "ly")]]
    model = svmstruct.learn([(tree.sentence, tree) for tree in trees], "pcfg", lexical=True, learner="mle")
    assert [tree.tags for tree in model.predict(["zooming", "wildly"])] == [("V",), ("R",)]


def test_evalb_rules(cli, write):
    gold = write("gold", "(S1 (S (NP (A a) (, ,)) (PRT (B b)) (X (C c) (D d)) (Y (. .))))\n")
    guess = write("guess", "(S1 (S (NP (NP (A a))) (, ,) (Z (ADVP (B b)) (C c)) (D d) (. .)))\n")
    metrics = cli("evaluate", "--plugin", "pcfg", "--json", gold, guess).json["metrics"]
    assert (metrics["precision"], metrics["recall"], metrics["crossing_brackets"]) == (3 / 5, 3 / 4, 1)
    assert "sentence 1 is 'a'" in cli("evaluate", "--plugin", "pcfg", gold, write("other", "(S (A a))"), status=1).err


@needs_shared
def test_scores_match_evalb():
    files = (SHARED / f"scoring/gum10.{side}.ptb" for side in ("gold", "predicted"))
    metrics = svmstruct.evaluate(*files, "pcfg").metrics
    assert [round(100 * metrics[key], 2) for key in ("recall", "precision", "f1", "exact_match")] == [
        81.87,
        82.61,
        82.24,
        54.61,
    ]
    assert round(metrics["crossing_brackets"], 2) == 0.13


@needs_shared
def test_real_penn_files(tmp_path):
    zipfile.ZipFile(SHARED / "data/treebank.zip").extractall(tmp_path)
    assert sum(1 for _ in read_trees(tmp_path / "treebank/combined")) == 3914


def test_gum(workloads):
    def f1(**options):
        model = svmstruct.learn(workloads / "gum.train.ptb", "pcfg", max_length=10, **options)
        evaluation = svmstruct.classify(model, workloads / "gum.test.ptb")
        assert (model.summary.examples, evaluation.examples) == (3899, 423)
        return evaluation.metrics["f1"]

    svm2 = {"slack_norm": 2, "rescaling": "slack", "C": 3899}
    assert f1(**svm2, epsilon=0.01) > f1(learner="mle") == pytest.approx(0.8224, abs=0.005)
    assert f1(**svm2, features="spans") >= 0.865


def test_a_sentence_beyond_the_parser_s_own_limit_counts_against_its_recall(write):
    short = "(ROOT (S (NP (NN rain)) (VP (VBZ falls))))\n"
    model = svmstruct.learn(write("train", short), "pcfg", learner="mle")
    long = f"(ROOT (S (NP {'(NN rain) ' * 200}) (VP (VBZ falls))))\n"
    metrics = svmstruct.classify(model, write("test", short + long)).metrics
    assert (metrics["recall"], metrics["coverage"]) == (0.5, 0.5)
