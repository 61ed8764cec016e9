import pytest
from hypothesis import given, strategies as st

from svmstruct import InputError
from svmstruct.blocks import TextFile, read_svmlight


def parse(path):
    blocks = read_svmlight(TextFile(path))
    return [row for block in blocks for row in zip(block.labels, block.qids, block.rows.to_dicts(), strict=True)]


finite = st.floats(allow_nan=False, allow_infinity=False) | st.decimals(-1000, 1000, places=4).map(float)
lines = st.tuples(
    st.from_regex(r"[A-Za-zä][a-z0-9_ж中#:/-]{0,5}", fullmatch=True).filter(lambda label: not label.startswith("qid:")),
    st.integers(-1, 10**17),
    st.dictionaries(st.integers(0, 2**32 - 1), finite, max_size=5),
)


@given(st.lists(lines, max_size=6), st.sampled_from([" ", "\t", "  "]), st.sampled_from(["\n", "\r\n", " # x\n\n"]))
def test_round_trip_is_exact(write, rows, space, end):
    def line(label, qid, features):
        return space.join([label, *[f"qid:{qid}"] * (qid >= 0), *(f"{k}:{v!r}" for k, v in features.items())]) + end

    assert parse(write("data", "".join(line(*row) for row in rows))) == rows


def test_lines_without_labels_and_fields_without_effect(write):
    assert parse(write("data", "3:1 1:.5\nqid:4 0:2e0\n1 cost:1 sid:1 1:+1.")) == [
        (None, -1, {1: 0.5, 3: 1}),
        (None, 4, {0: 2}),
        ("1", -1, {1: 1}),
    ]


@pytest.mark.parametrize("other", ["cost:3", ""])
def test_training_refuses_costs_that_differ(other, write):
    assert len(parse(write("data", "1 cost:2 1:1 # cost:5\n2 cost:2.0 1:2\n"))) == 2
    with pytest.raises(InputError, match=r"data: the cost: fields differ.* --weights"):
        parse(path := write("data", f"1 cost:2 1:1\n2 {other} 1:2\n"))
    assert next(read_svmlight(TextFile(path), ["1", "2"])).labels == ["1", "2"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 3:nan", "not a finite number"),
        ("1 3:1e999", "not a finite number"),
        ("1 3:", "not a finite number"),
        ("1 3:0,5", "'0,5' is not a finite number"),
        ("1 3", "expected index:value"),
        ("1 -3:1", "expected index:value"),
        ("1 3:1 2:1 3:2", "feature 3 appears twice"),
        ("1 99999999999999999999999:1", "above the limit"),
        ("1 qid:x 1:1", "qid"),
    ],
)
def test_errors_name_the_line(write, line, cause):
    with pytest.raises(InputError, match=f"data:4: .*{cause}"):
        parse(write("data", f"# comment\n\n1 1:1\n{line}\n"))


def test_line_numbers_hold_across_blocks(write):
    with pytest.raises(InputError, match="data:300001: "):
        parse(write("data", "1 1:1\r\n" * 300_000 + "1 x\n"))
