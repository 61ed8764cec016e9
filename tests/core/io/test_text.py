"""Files as people save them, through the one way in."""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import os
import subprocess
import sys
import unicodedata
import zipfile

import pytest
from hypothesis import given, strategies as st

import svmstruct
from helpers.kept_models import CASES, MODELS, SAMPLES, open_model, train
from svmstruct import InputError
from svmstruct.blocks import TextFile, guess_format, read_lines
from svmstruct.io import text as text_module

TEXT = "Zoë’s café\n\n  costs 5 €\tor more\nlast\n"
SAVED = {
    "utf-8": str.encode,
    "utf-8 with a mark": lambda text: text.encode("utf-8-sig"),
    **{
        f"{name} with a mark": lambda text, name=name: f"\ufeff{text}".encode(name)
        for name in ("utf-16-le", "utf-16-be")
    },
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr cr lf": lambda text: text.replace("\n", "\r\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 2).encode(),
    "dos end mark": lambda text: text.encode() + b"\x1a",
    "gzip": lambda text: gzip.compress(text.encode()),
    "gzip in two parts": lambda text: gzip.compress(text[:9].encode()) + gzip.compress(text[9:].encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
    "all at once": lambda text: gzip.compress(
        unicodedata.normalize("NFD", text).replace("\n", "\r\n").encode("utf-16")
    ),
}
# A model, and a sample in each format that it reads.
INPUTS = [
    *((name, CASES[name].sample) for name in CASES if name.count("-") == 0),
    *((name, CASES[name].sample) for name in ("multiclass-vectors", "multiclass-text", "multiclass-table")),
    ("tagger-conllu", "words.conllu"),
    ("ner", "prose.txt"),
    ("pcfg", "tagged.txt"),
]


class Trickle(io.RawIOBase):
    """A pipe on which a few bytes arrive at a time."""

    def __init__(self, content, step):
        self.source, self.step = io.BytesIO(content), step

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.source.readinto(memoryview(buffer)[: self.step])


def pipe_in(monkeypatch, content, step=2**16):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(Trickle(content, step))))


def text_of(path):
    return "".join(f"{line}\n" for _, line in read_lines(path))


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_lines(way, write, monkeypatch):
    assert list(read_lines(write("file", SAVED[way](TEXT)))) == list(enumerate(TEXT.splitlines(), 1))
    for step in (1, 3, 2**16):
        pipe_in(monkeypatch, SAVED[way](TEXT), step)
        assert text_of("-") == TEXT


@pytest.mark.parametrize(("name", "sample"), INPUTS)
def test_every_reader_takes_every_way_of_saving(name, sample, write, tmp_path, monkeypatch):
    model, clean = open_model(name), (SAMPLES / sample).read_text(encoding="utf-8")

    def predicted(path):
        metrics = svmstruct.classify(model, path, tmp_path / "out").metrics
        return metrics, (tmp_path / "out").read_bytes()

    expected = predicted(SAMPLES / sample)
    for way, save in SAVED.items():
        assert predicted(write(sample, save(clean))) == expected, way
    pipe_in(monkeypatch, SAVED["all at once"](clean))
    assert predicted("-") == expected


@pytest.mark.parametrize("way", SAVED)
def test_the_originals_models_may_be_saved_in_any_way(way, write):
    clean = SAMPLES / "svm_multiclass.txt"
    saved = write("model", SAVED[way](clean.read_text(encoding="utf-8")))
    assert svmstruct.load(saved).w.tolist() == svmstruct.load(clean).w.tolist()


@pytest.mark.parametrize("way", SAVED)
def test_a_folder_of_trees_keeps_every_file_that_holds_trees(way, write, tmp_path):
    trees = (SAMPLES / "trees.mrg").read_text(encoding="utf-8")
    write("bank/a.mrg", trees), write("bank/b.txt", SAVED[way](trees))
    write("bank/notes.txt", "six trees each"), write("bank/logo.png", b"\x89PNG\0\0\0\1" + bytes(range(256)))
    assert svmstruct.classify(open_model("pcfg"), tmp_path / "bank").examples == 12


def test_folder_names_are_normalised_like_text(write, tmp_path):
    write(unicodedata.normalize("NFD", "mail/café/1.txt"), "soup and bread"), write("mail/sport/1.txt", "a goal")
    assert train("multiclass-text", tmp_path / "mail").describe()["labels"] == ["café", "sport"]


@given(
    st.lists(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r\n\x1a\ufeff")), max_size=5),
    st.sampled_from(["\n", "\r\n", "\r", "\r\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.integers(1, 9),
)
def test_lines_survive_wherever_the_chunks_are_cut(lines, end, encoding, step):
    with pytest.MonkeyPatch.context() as patch:
        pipe_in(patch, "".join(line + end for line in lines).encode(encoding), step)
        assert [line for _, line in read_lines("-")] == [unicodedata.normalize("NFC", line) for line in lines]


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (b"", ""),
        (codecs.BOM_UTF8, ""),
        (b"a\nb", "a\nb\n"),
        ("a\n".encode("utf-8-sig") + "b\n".encode("utf-8-sig"), "a\nb\n"),
        ("a\x0cb\x85c\u2028d\n".encode(), "a\x0cb\x85c\u2028d\n"),
        (b"BZh is a word\n", "BZh is a word\n"),
    ],
)
def test_edges(content, text, write):
    assert text_of(write("file", content)) == text


def zipped():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("data.csv"), TEXT)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"one line\ntwo and more\0\n", "file:2: this is not a text file"),
        (TEXT.encode("utf-16")[:-1], "stops being valid UTF-16"),
        *((SAVED[way](TEXT)[:-9], "damaged or cut off") for way in ("gzip", "bzip2", "xz")),
        (zipped(), "zip archive"),
    ],
    ids=["nul", "utf-16", "gzip", "bzip2", "xz", "zip"],
)
def test_what_is_not_text_is_refused_with_its_cause(content, cause, write):
    with pytest.raises(InputError, match=cause):
        text_of(write("file", content))


def test_what_cannot_be_opened_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    for path, name in [(tmp_path / "absent", "absent"), (tmp_path, tmp_path.name), ("-", "<stdin>")]:
        with pytest.raises(InputError, match=f"{name}: "):
            text_of(path)


@pytest.mark.parametrize("end", ["", "\n", "\nmore\n"])
def test_the_limit_on_line_length_is_exact(end, write):
    assert list(TextFile(write("file", "a\n" + "x" * 50 + end), 50).lines())[1] == (2, "x" * 50)
    with pytest.raises(InputError, match="file:2: the line is longer than the limit of 50"):
        list(TextFile(write("file", "a\n" + "x" * 51 + end), 50).lines())


def test_an_endless_line_is_refused_before_it_is_unpacked(write):
    bomb = gzip.compress(b"x" * 2**22) * 2000
    with pytest.raises(InputError, match=f"file:1: the line is longer than the limit of {text_module.MAX_LINE:,}"):
        text_of(write("file", bomb))


@pytest.mark.parametrize("cell", ["x" * 3000, " " * 3000 + "x"], ids=["unbroken", "padded"])
def test_a_long_row_does_not_hide_the_format(cell):
    assert guess_format(["name,label", f"{cell},a", "y,b", "z,a"]) == "table"


def test_looking_at_the_head_uses_nothing_up(monkeypatch):
    pipe_in(monkeypatch, TEXT.encode())
    file = TextFile("-")
    assert file.head(1) == ["Zoë’s café"]
    assert [line for _, line in file.lines()] == TEXT.splitlines()


@pytest.mark.parametrize("name", ["my data (1).txt", "données/été €.TXT", "[a]*%s{0}#.gz", "x" * 240])
def test_odd_paths(name, write, cli):
    if os.name == "nt" and ("*" in name or len(name) > 200):
        pytest.skip("Windows has no such names")
    model = write(f"{name}.m", (MODELS / "multiclass-text.model").read_bytes())
    data = write(name, (SAMPLES / "documents.txt").read_bytes())
    assert cli("classify", "--json", data, model, f"{name}.out").json["examples"] == 6


def test_an_ascii_locale_changes_nothing(write):
    data = write("été.conll", (SAMPLES / "names.conll").read_bytes())
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "svmstruct", "classify", data, MODELS / "ner.model", "-"]
    done = subprocess.run(command, env=os.environ | locale, capture_output=True, check=True, timeout=300)
    assert done.stdout == (MODELS / "ner.expected").read_bytes()


READERS = {
    "vectors.dat": "multiclass",
    "sequences.dat": "chain",
    "documents.txt": "multiclass",
    "table.csv": "multiclass",
    "columns.conll": "tagger",
    "words.conllu": "tagger",
    "trees.mrg": "pcfg",
}
# Both read SVMlight, with or without a qid.
SHARED = [("vectors.dat", "chain"), ("sequences.dat", "multiclass")]


@pytest.mark.parametrize(
    ("sample", "plugin"),
    [
        (sample, plugin)
        for sample, reader in READERS.items()
        for plugin in ("multiclass", "chain", "tagger", "pcfg")
        if plugin != reader and (sample, plugin) not in SHARED
    ],
)
def test_another_plugins_format_names_that_plugin(sample, plugin):
    with pytest.raises(InputError, match=f"{sample}.*--plugin {READERS[sample]}"):
        svmstruct.learn(SAMPLES / sample, plugin)


DOCUMENTS = [line.split("\t") for line in (SAMPLES / "documents.txt").read_text(encoding="utf-8").splitlines()]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_spreadsheets_quotes_are_undone(quoting, write):
    csv.writer(saved := io.StringIO(), delimiter="\t", quoting=quoting).writerows(DOCUMENTS)
    model = open_model("multiclass-text")
    svmstruct.classify(model, SAMPLES / "documents.txt", clean := write("clean", ""))
    for header in ("", "label\ttext\n"):
        svmstruct.classify(model, write("data", header + saved.getvalue()), out := write("out", ""))
        assert out.read_bytes() == clean.read_bytes()


@pytest.mark.parametrize("mark", ",;")
def test_labels_without_a_tab_are_not_taken_for_words(mark, write):
    data = write("data", "".join(f"{label}{mark}{text}\n" for label, text in DOCUMENTS))
    with pytest.raises(InputError, match="data:1: each line begins with a label, but no tab"):
        svmstruct.classify(open_model("multiclass-text"), data)
    assert svmstruct.classify(open_model("multiclass-text", format="text"), data).examples == 6


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("Our report\t", "for a title"),
        *((f"{label}\twe won the cup", "spell them alike") for label in ("SPORT", "sport.", "ｓｐｏｒｔ")),
    ],
)
def test_a_doubtful_class_is_pointed_out(line, warning, write, notices):
    train("multiclass-text", write("data", f"{line}\n" + "".join(f"{label}\t{text}\n" for label, text in DOCUMENTS)))
    assert warning in notices.text


@pytest.mark.parametrize(
    ("name", "label", "slip"),
    [
        ("multiclass-text", "food", "Food"),
        ("taxonomy", "animal/cat", "animal/Cat"),
        ("chain", "DET\n", "det\n"),
        ("tagger", "DET\n", "DET.\n"),
        ("ner", "B-LOC\n", "B-loc\n"),
    ],
)
def test_a_respelt_prediction_is_pointed_out(name, label, slip, write, notices):
    gold, clean = SAMPLES / CASES[name].sample, MODELS / f"{name}.expected"
    right = svmstruct.evaluate(gold, clean, CASES[name].plugin).metrics["accuracy"]
    assert "spell them alike" not in notices.text
    respelt = write("respelt", clean.read_text(encoding="utf-8").replace(label, slip, 1))
    assert svmstruct.evaluate(gold, respelt, CASES[name].plugin).metrics["accuracy"] < right
    assert "spell them alike" in notices.text


@pytest.mark.parametrize(
    ("name", "tag", "slip"), [("chain", "DET", "det"), ("tagger", "DET", "DET."), ("ner", "B-LOC", "B-loc")]
)
def test_a_respelt_training_tag_is_pointed_out(name, tag, slip, write, notices):
    clean = (SAMPLES / CASES[name].sample).read_text(encoding="utf-8")
    train(name)
    assert "spell them alike" not in notices.text
    train(name, write("data", clean.replace(tag, slip, 1)))
    assert "spell them alike" in notices.text


def test_the_head_has_a_last_line_without_a_line_end(tmp_path):
    (tmp_path / "short").write_text("one\ntwo")
    assert TextFile(tmp_path / "short").head() == ["one", "two"]
