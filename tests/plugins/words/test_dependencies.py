"""Reading and writing the heads of CoNLL-U files."""

import itertools

import pytest

from svmstruct import InputError
from svmstruct_words import read_dependencies, read_predicted_heads, with_heads

TEXT = """# text = zum Haus
1-2\tzum\t_\t_\t_\t_\t_\t_\t_\t_
1\tzu\tzu\tADP\tAPPR\t_\t3\tcase\t3:case\t_
2\tdem\tder\tDET\tART\tCase=Dat\t3\tdet\t3:det\t_
3\tHaus\tHaus\tNOUN\tNN\tCase=Dat\t0\troot\t0:root\tSpaceAfter=No

"""


def conllu(*heads):
    return "".join(f"{i}\tword\t_\tX\t_\t_\t{head}\t_\t_\t_\n" for i, head in enumerate(heads, 1)) + "\n"


def test_only_the_tree_changes_on_the_way_back(write):
    [(sentence, heads)] = read_dependencies(write("gold", TEXT))
    assert (sentence.words, heads) == (("zu", "dem", "Haus"), (3, 3, 0))
    assert [column[1] for column in sentence.columns] == ["der", "DET", "ART", "Case=Dat"]
    expected = TEXT.replace("3\tcase\t3:case", "0\troot\t_").replace("3\tdet\t3:det", "3\tdep\t_")
    assert with_heads(sentence, (0, 3, 1)) == expected.replace("0\troot\t0:root", "1\tdep\t_")


def test_blank_heads_are_no_label(write):
    assert [heads for _, heads in read_dependencies(write("new", conllu("_", "_") + conllu(0)))] == [None, (0,)]


def test_just_the_trees_are_accepted(write):
    accepted = 0
    for heads in itertools.product(range(5), repeat=4):
        try:
            accepted += len(list(read_dependencies(write("one", conllu(*heads)))))
        except InputError as error:
            assert "do not form a tree" in str(error)
    assert accepted == 4**3  # Cayley's count of rooted trees


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2\tdem", "5\tdem", "bad:4: expected word 2"),
        ("3\tdet", "_\tdet", "bad:4: the head must be from 0 to 3"),
        ("\tSpaceAfter=No", "", "bad:5: the line has 9 columns"),
    ],
)
def test_a_fault_is_refused_at_its_line(write, old, new, message):
    with pytest.raises(InputError, match=message):
        list(read_dependencies(write("bad", TEXT.replace(old, new))))


@pytest.mark.parametrize(
    ("text", "cause"),
    [(conllu(0), "words differ"), (conllu("_", "_"), "no heads"), (conllu(0, 1) * 2, "gold file ends")],
)
def test_predictions_must_line_up(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read_predicted_heads(write("gold", conllu(2, 0)), write("predicted", text))
