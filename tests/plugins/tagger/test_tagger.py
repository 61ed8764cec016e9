import numpy as np
import pytest
from hypothesis import given, strategies as st

import svmstruct
from helpers.reference import DATA
from svmstruct_tagger import Sentence, Tagger

CLEAN = "Der ART D\nBär NN N\n\n# SYM N\nläuft VV V\n"
CONLLU = """# text = zum Bär
1-2\tzum\t_\t_\t_\t_\t_\t_\t_\t_
1\tzu\tzu\tADP\tAPPR\t_\t3\tcase\t_\t_
2\tdem\tder\tDET\tART\tCase=Dat\t3\tdet\t_\t_
2.1\tist\t_\t_\t_\t_\t_\t_\t_\t_
3\tBär\tBär\tNOUN\tNN\tCase=Dat\t0\troot\t_\t_

"""


def learn(data, **options):
    return svmstruct.learn(data, "tagger", qp="block", **options)


def features(model, x):
    """The names of the first token's features."""
    y = ("A", *"B" * (len(x) - 1))
    return {name for tag, name in model.psi(x, y) if tag == "A"}


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "   ").replace("\n", " \r\n"),
        "\ufeff" + CLEAN.rstrip(),
        CLEAN.replace("\n\n", "\n \t\n\n"),
        "-DOCSTART- -X- O\n" + CLEAN.replace("\n\n", "\n-DOCSTART-\n"),
        "-DOCSTART- -X- O\n\n" + CLEAN,
        "# my remark\n# id = 1\n" + CLEAN + "\n# end\n",
    ],
)
def test_ordinary_variants_give_the_same_model(write, variant):
    clean, other = learn(write("clean", CLEAN)), learn(write("other", variant))
    assert other.summary.examples == 2 and np.array_equal(clean.w, other.w)
    assert clean.psi([("#", "SYM")], "N") == other.psi([("#", "SYM")], "N")


words = st.text("ab#ü_-.", min_size=1, max_size=3)


@given(
    st.lists(st.lists(st.tuples(words, st.sampled_from("XY")), min_size=1, max_size=3), max_size=4),
    st.sampled_from("\t "),
)
def test_predictions_are_the_input_with_a_tag_added(write, tmp_path, sentences, separator):
    sentences = [[("a", "X"), ("b", "Y")], *sentences]
    text = (
        "# first line of all\n"
        + "".join("".join(f"{w}{separator}{t}\n" for w, t in s) + "\n" for s in sentences)
        + "# last\n"
    )
    model = learn(path := write("data", text), max_passes=1)
    evaluation = svmstruct.classify(model, path, tmp_path / "out")
    written = (tmp_path / "out").read_text(encoding="utf-8").splitlines()
    tags = iter(tag for y in model.predict([[word for word, _ in one] for one in sentences]) for tag in y)
    is_token = [line.endswith(("X", "Y")) for line in text.splitlines()]
    assert written == [
        line + separator + next(tags) if token else line
        for line, token in zip(text.splitlines(), is_token, strict=True)
    ]
    assert svmstruct.evaluate(path, tmp_path / "out", "tagger")[:2] == evaluation[:2]


def test_conllu(cli, write):
    write("gold", CONLLU), write("blank", CONLLU.replace("ADP", "_").replace("DET", "_").replace("NOUN", "_"))
    cli("learn", "--plugin", "tagger", "--qp", "block", "gold", "model")
    assert cli("classify", "blank", "model", "-").out == CONLLU
    assert cli("classify", "--json", "blank", "model", "out").json["metrics"] is None
    assert cli("evaluate", "--plugin", "tagger", "--json", "gold", "out").json["metrics"]["accuracy"] == 1
    assert cli("classify", write("text", "zu dem Bär\n"), "model", "-").out == "zu\tADP\ndem\tDET\nBär\tNOUN\n\n"
    cli("learn", "--plugin", "tagger", "--qp", "block", "--tag-column", "xpos+feats", "gold", "model")
    assert cli("inspect", "--json", "model").json["labels"] == ["APPR _", "ART Case=Dat", "NN Case=Dat"]
    assert cli("classify", "gold", "model", "-").out == CONLLU


def test_columns_that_are_lacking_or_ragged(cli, write):
    cli("learn", "--plugin", "tagger", "--qp", "block", write("train", CLEAN), "model")
    assert cli("classify", write("unlabelled", "Der ART\nBär NN\n"), "model", "-").out == "Der ART D\nBär NN N\n"
    for lacking in ("Der D\nBär N\n", "Der\nBär\n", "Der Bär läuft heute weg.\n"):
        assert (
            "test: the model needs the word and column 2"
            in cli("classify", write("test", lacking), "model", status=1).err
        )
    assert (
        "bad:5: the line has 2 columns"
        in cli("classify", write("bad", CLEAN.replace(" VV", "")), "model", status=1).err
    )
    assert "bad:5: " in cli("learn", "--plugin", "tagger", "bad", "model", status=1).message
    assert "--plugin chain" in cli("learn", "--plugin", "tagger", DATA / "weather.train.dat", "model", status=1).message
    unseen = cli("classify", "--json", write("new", CLEAN.replace("NN N", "NN NEW")), "model")
    assert unseen.err.count("NEW") == 1 and unseen.json["metrics"]["accuracy"] == 0.75


def test_options_pick_columns(write):
    model = learn(write("train", "1 D Der x\n2 N Bär y\n"), word_column=3, tag_column=2, feature_columns="none")
    assert model.predict_one(["Der", "Bär"]) == ("D", "N")
    assert svmstruct.classify(model, write("test", "1 D Der z\n2 D Bär z\n")).metrics["accuracy"] == 0.5


def test_templates_ours_and_crfpp(write):
    x, y = [("Ab", "p"), ("c", "q")], "AB"
    ours = learn([(x, y)], templates=["bias", "word[0] column2[1]  # why", "suffix1[-1]", "tag[-1] word[0]"])
    assert features(ours, x) == {"bias", "word[0]=Ab column2[1]=q", "suffix1[-1]=‹start›"}
    assert ("transitions", "A → B with word[0]=c") in ours.psi(x, y)
    theirs = learn([(x, y)], templates=write("crf", "# Unigram\nU00:%x[0,0]/%x[1,1]\n\nB\nB1:%x[0,0]\n"))
    assert features(theirs, x) == {"U00:Ab/q"}
    assert ("transitions", "A → B with B1:c") in theirs.psi(x, y)
    for bad in ("word[0", "colour[0]", "U:%x[0,7]", "U:%y[0,0]", "word[999]"):
        with pytest.raises(svmstruct.InputError, match="templates:2: bad template"):
            learn([(x, y)], templates=write("templates", f"bias\n{bad}\n"))


def test_a_bag_ignores_position():
    model = learn([(list("abcb"), "ABBB")], templates=["word[1..3]"])
    assert features(model, list("abcb")) == {"word[1..3]=b", "word[1..3]=c"} == features(model, list("acbc"))
    assert model.psi(list("abcb"), "ABBB")["A", "word[1..3]=b"] == 2


def test_lists_cut_off_and_dictionary_are_kept_in_the_model(write, tmp_path):
    examples = [(["neu", "ulm"], "AB"), (["neu", "alt"], "AB")]
    lists = {"lexicon": write("lexicon", "neu ADJ ADV\n"), "gazetteer": write("towns.txt", "Neu Ulm\n")}
    # The CRF gives each of these features a weight, and only features with one are stored.
    crf = svmstruct.learn(examples, "tagger", learner="crf", templates=["word[0]"], min_count=2, **lists)
    crf.save(tmp_path / "model")
    model = svmstruct.load(tmp_path / "model")
    expected = {"word[0]=neu", "lexicon=ADJ", "lexicon=ADV", "gazetteer=towns", "gazetteer=towns:first"}
    assert features(model, ["neu", "ulm"]) == expected and features(model, ["alt"]) == set()
    assert {y[1] for y, _ in model.k_best(["x", "neu"], 9)} == {"A", "B"}
    # A word that the dictionary leaves one tag gives its features no weight, so this takes a model of its own.
    learn(examples, templates=["word[0]"], tag_dictionary=2).save(tmp_path / "model")
    assert {y[1] for y, _ in svmstruct.load(tmp_path / "model").k_best(["x", "neu"], 9)} == {"A"}


@pytest.mark.parametrize("row", ["{}\t{}\n", "{},{}\n", "{};{}\n", '"{}"\t"{}"\n', '"{}","{}"\n'])
def test_lists_as_spreadsheets_save_them(row, write, notices):
    lists = {"lexicon": write("a", row.format("neu", "ADJ")), "gazetteer": write("b", row.format("Neu Ulm", "town"))}
    saved = learn([(["neu", "ulm"], "AB")], **lists).state.observer.save()
    assert (saved["lexicon"], saved["gazetteer"]) == ({"neu": ["ADJ"]}, {"neu ulm": ["town"]})
    assert "training data has no" not in notices.text


def test_commas_in_lists_are_not_always_separators(write):
    names = write("a.csv", "Ulm,town\n,\nAnn,person\n"), write("b.txt", 'Bonn\n"Washington, DC"\n')
    saved = learn([(["walk", "ulm"], "AB")], lexicon=write("c", "walk VB,NN\n"), gazetteer=names).state.observer.save()
    assert saved["lexicon"] == {"walk": ["VB,NN"]}
    assert set(saved["gazetteer"]) == {"ulm", "ann", "bonn", "washington, dc", "washington , dc"}


@pytest.mark.parametrize("option", ["lexicon", "gazetteer"])
def test_a_list_with_its_columns_swapped_is_pointed_out(option, write, notices):
    learn([(["neu", "ulm"], "AB")], **{option: write("list", "town\tulm\n")})
    assert f"of the {option}, such as 'town'" in notices.text


def test_a_feature_function_is_asked_for_again(cli, write):
    write(
        "mine.py",
        "def length(tokens, i):\n    return {'odd': len(tokens[i]) % 2 == 1, 'even': len(tokens[i]) % 2 == 0}\n",
    )
    write("train", "a O\nbb E\n\ncc E\nd O\n"), write("templates", "bias")
    flag = ("--feature-function", "mine.py:length")
    cli(
        "learn",
        "--plugin",
        "tagger",
        "--qp",
        "block",
        "--order",
        0,
        "--templates",
        "templates",
        *flag,
        "train",
        "model",
    )
    assert "needs the function mine.py:length" in cli("classify", "train", "model", status=1).message
    assert cli("classify", *flag, write("test", "xxxx yyy\n"), "model", "-").out == "xxxx\tE\nyyy\tO\n\n"


def test_embeddings_beside_or_instead_of_words():
    vectors = np.array([[1.0, -1], [-1, 1]])
    beside = learn([(Sentence(["w"], extra=vectors[[k]]), "AB"[k]) for k in (0, 1)])
    assert beside.predict_one(Sentence(["w"], extra=[[-2, 1]])) == ("B",)
    with pytest.raises(svmstruct.InputError, match="extra"):
        beside.predict_one(["w"])
    assert learn([(vectors, "AB")]).predict_one(vectors) == ("A", "B")
    assert learn([([{"w": "a"}, {"w": "b"}], "AB")]).predict_one([{"w": "a"}, {"w": "b"}]) == ("A", "B")


def test_a_tokenizer_of_ones_own(cli, write):
    cli("learn", "--plugin", "tagger", "--qp", "block", DATA / "wortarten.train.conll", "model")
    write("cut.py", "def tokenizer(line):\n    return line.split('|')\n")
    out = cli(
        "classify", "--format", "text", "--tokenizer", "cut.py", write("text", "Die|neue Noten\n"), "model", "-"
    ).out
    assert [line.split("\t")[0] for line in out.splitlines()] == ["Die", "neue Noten", ""]


def test_a_template_with_the_previous_tag_needs_an_order():
    with pytest.raises(svmstruct.UsageError, match="does not go with --order 0"):
        learn([(["a", "b"], "AB")], templates=["tag[-1] word[0]"], order=0)


def test_a_subclass_writes_its_own_output(write, tmp_path):
    class Slashed(Tagger):
        def render(self, state, x, answer, options):
            return " ".join(map("/".join, zip(x.words, answer.tags, strict=True))) + "\n"

    model = svmstruct.learn(write("train", CLEAN), Slashed(), qp="block")
    svmstruct.classify(model, write("test", "Der ART\nBär NN\n"), tmp_path / "out")
    assert (tmp_path / "out").read_text(encoding="utf-8") == "Der/D Bär/N\n"
