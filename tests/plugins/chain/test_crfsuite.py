import pytest
from hypothesis import given, strategies as st

import svmstruct
from svmstruct.blocks import TextFile
from svmstruct_chain.crfsuite import is_crfsuite, read_crfsuite

LINES = "DET\tw=a\tsize:0.5\nPROPER NOUN\tw=Rex\tcap\n#\tw=#\n\n\\:\tw=\\:\nDET\tw=a\tsize:0.5\t\n"
TAGS = "DET\nPROPER NOUN\n#\n\n:\nDET\n\n"


def read(path):
    return [
        ([token if isinstance(token, dict) else dict.fromkeys(token, 1) for token in x], y)
        for x, y in read_crfsuite(TextFile(path), None)
    ]


def escaped(name):
    return name.replace("\\", "\\\\").replace(":", "\\:")


NAMES = st.text("ab:\\=é", min_size=1, max_size=4)
TOKENS = st.tuples(NAMES, st.dictionaries(NAMES, st.sampled_from([1, -2.5, 1e-7]), max_size=3))


@given(st.lists(st.lists(TOKENS, min_size=1, max_size=3), min_size=1, max_size=3))
def test_what_is_written_is_read_back(tmp_path_factory, sequences):
    text = ""
    for sequence in sequences:
        for tag, features in sequence:
            fields = [escaped(name) + ("" if value == 1 else f":{value}") for name, value in features.items()]
            text += "\t".join([escaped(tag), *fields]) + "\n"
        text += "\n"
    path = tmp_path_factory.getbasetemp() / "written.crfsuite"
    path.write_text(text, encoding="utf-8")
    assert read(path) == [([features for _, features in one], tuple(tag for tag, _ in one)) for one in sequences]


def test_repeats_add_up_and_other_backslashes_stay(write):
    assert read(write("data", "A\tf\tf\nB\tf:2\tf\t1\\/2\n")) == [([{"f": 2}, {"f": 3, "1\\/2": 1}], ("A", "B"))]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("A\tw=a", True),
        ("\tsize:3", True),
        ("1\tqid:1\t3:1\t#\tw=a", False),
        ("1\t3:1", False),
        ("dog\tNN\tO", False),
        ("1\tdogs\tdog\tNOUN\t_\tNumber=Plur\t0\troot\t_\t_", False),
    ],
)
def test_detection(line, expected):
    assert is_crfsuite([line, line, "", line]) is expected


@pytest.mark.parametrize("options", [[], ["--bias"], ["--kernel", "rbf"]])
def test_learn_classify_and_evaluate(cli, write, options):
    data = write("data", LINES)
    cli("learn", "--plugin", "chain", "-c", 100, *options, data, "model")
    untagged = [line.partition("\t")[2] for line in LINES.split("\n")]
    for text in (LINES, "\n".join(untagged), "\n".join("\t" + line for line in untagged)):
        cli("classify", write("input", text), "model", "tags")
        assert data.with_name("tags").read_text() == TAGS
    assert svmstruct.load("model").predict_one([{"w": "a", "size": 0.5}, {"w": "Rex", "cap": 1}])[0] == "DET"
    cli("classify", "--k-best", 2, data, "model", "ranked")
    for predicted in ("tags", "ranked"):
        assert cli("evaluate", "--plugin", "chain", "--json", data, predicted).json["metrics"]["accuracy"] == 1


def test_the_model_remembers_a_format_that_was_given(cli, write):
    data = write("data", "A\tred\nB\tblue\n")
    cli("learn", "--plugin", "chain", data, "model", status=1)
    cli("learn", "--plugin", "chain", "--format", "crfsuite", data, "model")
    cli("classify", data, "model", "tags")
    assert data.with_name("tags").read_text() == "A\nB\n\n"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("A\tw=:", "a colon in a name"),
        ("A\tsize:nan", "finite number"),
        ("A\t:2", "expected a name"),
        ("A w=a", "tabs"),
        ("\tw=a", "no tag"),
        ("@weight:2", "--weights"),
    ],
)
def test_a_bad_line_is_named(write, line, cause):
    with pytest.raises(svmstruct.InputError, match=f"data:3: .*{cause}"):
        read(write("data", f"A\tw=a\n\n{line}\n"))


@pytest.mark.parametrize("text", ["```\nN\tw=kites\n```\n", "N,w=kites,end=s\n"])
def test_a_line_without_tabs_must_be_a_tag(text, write):
    with pytest.raises(svmstruct.InputError, match="data:1: expected a tag and its features"):
        list(read_crfsuite(TextFile(write("data", text)), None))
