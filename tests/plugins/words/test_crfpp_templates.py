import re
from collections import Counter

import pytest
from hypothesis import given, strategies as st

import svmstruct
from svmstruct_words import Featuriser

EXAMPLES = [(["owls", "hunt", "mice"], ["N", "V", "N"]), (["hunt", "owls"], ["V", "N"])]
OFFSETS = st.integers(-4, 4)
LINES = st.builds("U{}:%x[{},0]".format, st.integers(0, 1), OFFSETS) | st.builds(
    "U0:%x[{},0]/%x[{},0]".format, OFFSETS, OFFSETS
)


def expanded(line, words, position):
    def cell(macro):
        place = position + int(macro[1])
        if place < 0:
            return f"_B{place}"
        return words[place] if place < len(words) else f"_B+{place - len(words) + 1}"

    return re.sub(r"%x\[(-?\d),0\]", cell, line)


@given(st.lists(LINES, min_size=1, max_size=4, unique=True), st.lists(st.sampled_from("ab"), min_size=1, max_size=4))
def test_features_are_the_expanded_lines(lines, words):
    fitted, _ = Featuriser.fit([words], templates=[*lines, "B"])
    featuriser = Featuriser.load(fitted.save())
    rows = featuriser.encode([words]).nodes
    expected = [Counter(expanded(line, words, position) for line in lines) for position in range(len(words))]
    found = [Counter(map(featuriser.name, rows.slice(row, row + 1).indices.tolist())) for row in range(len(words))]
    assert found == expected
    assert featuriser.size == len(set().union(*expected))


def test_our_own_spelling_has_one_padding():
    featuriser, _ = Featuriser.fit([["a", "b"]], templates=["word[-2]", "tag[-1]"])
    assert featuriser.size == 1
    assert featuriser.save()["templates"] == ["word[-2]"]


@pytest.mark.parametrize(
    ("lines", "options", "order", "is_said"),
    [
        ([], {}, 0, True),
        ([], {"order": 1}, 1, False),
        (["B"], {}, 1, False),
        (["B"], {"order": 0}, 0, False),
        (["B1:%x[0,0]"], {}, 1, False),
        (["tag[-1]"], {}, 1, False),
        (["lower[0]"], {}, 1, False),
    ],
)
def test_transitions_need_a_b_line(tmp_path, caplog, lines, options, order, is_said):
    caplog.set_level("INFO", "svmstruct")
    svmstruct.learn(EXAMPLES, "tagger", templates=["U0:%x[0,0]", *lines], **options).save(tmp_path / "model")
    model = svmstruct.load(tmp_path / "model")
    assert model.state.shape.order == order
    assert ("no B line" in caplog.text) is is_said
    assert model.predict_one(["hunt", "owls"]) == ("V", "N")
