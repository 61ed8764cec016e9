"""Treebanks whose leaves are not `(TAG word)`."""

import pytest

from svmstruct_pcfg.files.treebank import parse_tree, read_trees

WITH_LEMMAS = r"""( (META (ID-LOCAL a.psd,.1)
        (COMMENT ))
  (S (NP (no New York (lemma New York))) (grm \() (VP (so sleeps (lemma sleep) (exp_seg sl-eep)))))
"""


@pytest.mark.parametrize(
    ("text", "usual"),
    [
        (
            "(S (NP (NN (ice cream))) (VP (VB (melts)) (NP (*))) (Z (.)))",
            "(S (NP (NN ice_cream)) (VP (VB melts)) (Z .))",
        ),
        (WITH_LEMMAS, "( (S (NP (no New_York)) (grm -LRB-) (VP (so sleeps))))"),
        ("(S (NP (NN lemma)) (VP (lemma sleeps)))", "(S (NP (NN lemma)) (VP (lemma sleeps)))"),
    ],
)
def test_other_leaves_give_the_usual_tree(text, usual, write):
    assert list(map(str, read_trees(write("trees", text)))) == [str(parse_tree(usual))]
