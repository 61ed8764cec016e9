"""Treebanks with more than syntax in them. All trees here are invented."""

import pytest
from hypothesis import given, settings, strategies as st

import svmstruct
from helpers.reference import DATA
from svmstruct_pcfg import parse_tree, read_trees

PLAIN = "( (S (NP (N owls)) (VP (V hunt) (NP (N mice)))))"
RICH = "( (S (NP (N-Nom.Pl owls-owl)) (VP (V##tense=pres## hunt-hunt) (NP (N-Acc.Pl mice-mouse)))) (ID tale,1))"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("( (CODE <P_2>) (ID a))\n( (METADATA (YEAR 1500)) (S (CODE x) (V go)) (ID b))", "( (S (V go)))"),
        ("( (CP (WNP-1 0) (C 0) (IP (NP-SBJ *T*-1) (NP *) (V go))))", "( (CP (IP (V go))))"),
        ("( (S (VB *) (P 0) (NUM 0) (SYM *) (. *)) (ID a))", "( (S (NUM 0) (SYM *) (. *)))"),
        ("( (S (NN *) (CD 0) (RB *so*)))", "( (S (NN *) (CD 0) (RB *so*)))"),
        ("( (S (ID idiom) (V go)))", "( (S (ID idiom) (V go)))"),
        ("( (S (-NONE- *) (NP 0)))", "( (S (NP 0)))"),
        ("( (NP##a=b## (NN-HD##lem=a-b|n=sg## x) (-LRB-##_## y) (###_## z)))", "( (NP (NN x) (-LRB- y) (# z)))"),
        ("( (S (V-3.Sg.Pres x) (P-Dat y) (VB-D z) ($. .)))", "( (S (V x) (P y) (VB-D z) ($. .)))"),
        ("( (S (N e-mails-e-mail) (V go-go) (D a-a) (. .-.)))", "( (S (N e-mails) (V go) (D a) (. .)))"),
        ("( (S (A well-known) (N e-mail) (V go-go) (N cats)))", "( (S (A well-known) (N e-mail) (V go-go) (N cats)))"),
        ("<?xml v?>\n<date>May</date>\n<!-- a\n(S (V no)) -->\n<s n=1>( (S (X <b>)))</s> % c", "( (S (X <b>)))"),
    ],
)
def test_only_words_are_words(write, content, expected):
    assert [str(tree) for tree in read_trees(write("trees", content + "\n"))] == [expected]


leaves = st.sampled_from(["(N owl)", "(V see)", "(NUM 0)", "(SYM *)", "(-LRB- -LRB-)", "(X <s>)"])
phrases = st.recursive(
    leaves, lambda below: st.lists(below, min_size=1, max_size=3).map(lambda c: f"(NP {' '.join(c)})")
)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(
    bodies=st.lists(phrases, min_size=1, max_size=3),
    extra=st.sampled_from(["", "(NP-SBJ *pro*)", "(CP (C 0) (NP *T*-1))", "(CODE {note})", "(METADATA (A b))"]),
    features=st.sampled_from(["", "##lem=owl|case=nom##", "-Nom.Sg"]),
    between=st.sampled_from(["\n", " ", "\n</S>\n<S ID=2>\n", "\n/*\n(\n*/\n", "\n;; note\n"]),
    identifier=st.sampled_from(["", "\n  (ID tale,1)"]),
)
def test_annotation_does_not_change_the_trees(tmp_path_factory, bodies, extra, features, between, identifier):
    annotated = [body.replace("(NP ", f"(NP {extra} ").replace("(N ", f"(N{features} ") for body in bodies]
    path = tmp_path_factory.mktemp("annotated") / "trees"
    path.write_text("".join(f"{between}( (S {body}){identifier})" for body in annotated))
    assert list(read_trees(path)) == [parse_tree(f"( (S {body}))") for body in bodies]


def test_annotation_is_reported_and_comes_back_in_predictions(cli, write):
    trees, out = write("rich", f"<text>\n{RICH}\n</text>\n"), write("out", "")
    log = cli("learn", "--plugin", "pcfg", "--learner", "mle", trees, "model").err
    assert "left out 2 lines of markup or comments, 1 ID node, 3 lemmas after a hyphen, 3 morphological" in log
    assert cli("classify", "--json", trees, "model", out).json["metrics"]["f1"] == 1
    assert out.read_text() == RICH + "\n"
    cli("classify", "--k-best", 2, trees, "model", out)
    assert cli("evaluate", "--plugin", "pcfg", "--json", write("plain", PLAIN), out).json["metrics"]["f1"] == 1
    parse = cli("classify", write("tagged", "bats/N-Nom.Pl eat/V figs/N\n"), "model", "-").out
    assert parse == "( (S (NP (N-Nom.Pl bats)) (VP (V eat) (NP (N figs)))))\n"


def test_annotation_can_be_kept(cli, write):
    trees = write("rich", RICH)
    cli("learn", "--plugin", "pcfg", "--learner", "mle", "--keep-annotation", trees, "model")
    assert svmstruct.load("model").state.grammar.tags.names == ["ID", "N-Acc.Pl", "N-Nom.Pl", "V##tense=pres##"]
    assert cli("classify", trees, "model", "-").out == RICH + "\n"


def test_a_released_model_still_takes_every_leaf_as_a_word(cli, write):
    model = DATA.parents[1] / "tests/models/pcfg.model"
    assert "(NP *pro*)" in cli("classify", write("trees", "( (S (NP *pro*) (VB opens)))"), model, "-").out


def test_an_unclosed_comment_is_an_error(write):
    with pytest.raises(svmstruct.InputError, match="close it with -->"):
        list(read_trees(write("trees", f"{PLAIN}\n<!-- oops\n{PLAIN}\n")))


@pytest.mark.parametrize(("top", "warns"), [("S", True), ("ROOT", False), ("", False), ("S1", False)])
def test_a_top_bracket_that_is_a_phrase_gets_a_warning(cli, write, top, warns):
    trees = write("trees", f"({top} (NP (N owls)) (VP (V hunt)))\n")
    cli("learn", "--plugin", "pcfg", "--learner", "mle", trees, "model")
    for result in cli("evaluate", "--plugin", "pcfg", trees, trees), cli("classify", trees, "model"):
        assert ("top bracket, which is not scored" in result.err) == warns
