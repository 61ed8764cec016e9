"""Encodings that are named or refused. The sentences are invented."""

import io
import re
import sys
import zipfile

import pytest

import svmstruct
from svmstruct import InputError, Option, UsageError, hookimpl
from svmstruct.blocks import TextFile, read_lines, reading_as
from svmstruct.io.files import refuse_data
from svmstruct_pcfg.files.treebank import read_trees

SENTENCES = {
    "cp1251": "Ольга B-PER\nпечёт O\nхлеб O\n\nТверь B-LOC\nспит O\n\n",
    "cp1250": "Łucja B-PER\nśpiewa O\n\nŁódź B-LOC\nśpi O\n\n",
    "gbk": "李 B-PER\n梅 I-PER\n烤 O\n饼 O\n\n苏 B-LOC\n州 I-LOC\n下 O\n雨 O\n\n",
    "shift_jis": "花子 B-PER\nが O\n歌う O\n\n京都 B-LOC\nは O\n雨 O\n\n",
    "euc_kr": "민수 B-PER\n노래 O\n\n부산 B-LOC\n바다 O\n\n",
    "cp1253": "Ελένη B-PER\nτρέχει O\n\nΠάτρα B-LOC\nκοιμάται O\n\n",
}


def lines_of(path):
    return [line for _, line in read_lines(path)]


@pytest.mark.parametrize("encoding", SENTENCES)
def test_another_script_needs_its_encoding_named(encoding, write):
    path = write("data", SENTENCES[encoding].encode(encoding))
    with pytest.raises(InputError, match=r"data:1: .*--encoding"):
        svmstruct.learn(path, "ner")
    with reading_as(encoding, path):
        assert lines_of(path) == SENTENCES[encoding].splitlines()


def refusal(path, *data):
    with pytest.raises(InputError) as caught, reading_as(None, *data):
        lines_of(path)
    return caught.value


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("gap", [1, 300_000])
def test_the_error_shows_the_line_as_western_text(gap, end, write):
    path = write("data", (f"plain{end}" * gap + f"Zoë’s 5 €{end}last{end}").encode("cp1252"))
    error = refusal(path, path)
    assert error.line == gap + 1 and "reads 'Zoë’s 5 €'" in error.cause


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["Zoë sings", "Noël à 25°"])
def test_the_advised_flag_gives_the_text(text, encoding, write):
    path = write("data", text.encode(encoding))
    with reading_as(re.search(r"add --encoding ([-\w]+)", refusal(path, path).cause)[1], path):
        file = TextFile(path)
    assert list(file.lines()) == [(1, text)] and file.encoding == encoding


@pytest.mark.parametrize(
    "content",
    ["Zoë\n".encode() + b"Zo\xeb\n", b"Zo\xeb\n" + "Zoë\n".encode(), b"\xef\xbb\xbfZo\xeb\n", "Zoë".encode("utf-32")],
)
def test_no_flag_is_advised_where_none_would_help(content, write):
    path = write("data", content)
    cause = refusal(path, path).cause
    assert "as UTF-8" in cause and "--encoding" not in cause


def test_the_encoding_is_that_of_the_data_alone(write):
    data, marked = write("data", b"Zo\xeb\n"), write("marked", "Zoë\n".encode("utf-16"))
    with reading_as("cp1252", data, marked):
        assert lines_of(data) == lines_of(marked) == lines_of(write("side", "Zoë\n")) == ["Zoë"]
        assert refusal(write("side", b"Zo\xeb\n"), data).cause.endswith("save the file as UTF-8")
        with reading_as(None, data):
            assert lines_of(data) == ["Zoë"]


@pytest.mark.parametrize("first", ["", "a", "ab"])
def test_a_short_first_line_of_a_pipe_comes_at_once(first, monkeypatch):
    class Waiting(io.BytesIO):
        def read1(self, size):
            return super().read1(size) or pytest.fail("the reader waits for more")

    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(Waiting(f"{first}\n".encode())))
    assert next(read_lines("-")) == (1, first)


@pytest.mark.parametrize("encoding", ["cp1251", "gbk"])
def test_every_command_takes_the_encoding(encoding, cli, write):
    text = SENTENCES[encoding] * 3
    data, out, named = write("data", text.encode(encoding)), write("out", ""), ("--encoding", encoding)
    cli("learn", "--plugin", "ner", *named, data, "model")
    assert cli("classify", "--json", write("utf8", text), "model").json["metrics"]["f1"] == 1
    assert cli("classify", "--json", *named, data, "model", out).json["metrics"]["f1"] == 1
    assert out.read_text(encoding="utf-8").split()[0] == text.split()[0]
    assert cli("evaluate", "--json", "--plugin", "ner", *named, data, out).json["metrics"]["f1"] == 1
    assert not cli("check", "--json", "--plugin", "ner", "--rounds", 1, *named, data).json["failed"]
    tuned = svmstruct.tune(data, "ner", dev=data, grid={"C": [100]}, encoding=encoding)
    assert svmstruct.classify(tuned.model, data, encoding=encoding).metrics["f1"] == 1


def test_the_encoding_holds_for_the_files_of_a_folder(write, tmp_path):
    write("mail/food/1.txt", "хлеб".encode("cp1251")), write("mail/sport/1.txt", "мяч".encode("cp1251"))
    model = svmstruct.learn(tmp_path / "mail", "multiclass", encoding="cp1251")
    assert model.predict(["мяч", "хлеб"]) == ["sport", "food"]


def test_a_wrong_encoding_is_pointed_out(write):
    with pytest.raises(UsageError, match="--encoding: 'base64' is not a known encoding"):
        svmstruct.learn(write("data", "a O\n"), "ner", encoding="base64")
    with pytest.raises(InputError, match="data:2: the text stops being valid UTF-8"):
        svmstruct.learn(write("data", b"a O\n\xe9 O\n"), "ner", encoding="utf8")


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"])
def test_a_model_does_not_replace_data_in_any_encoding(encoding, write):
    with pytest.raises(InputError, match="may be data"):
        refuse_data([write("data", SENTENCES["gbk"].encode(encoding))])


def test_a_model_does_not_replace_records(write, tmp_path):
    with zipfile.ZipFile(tmp_path / "book", "w") as archive:
        archive.writestr("xl/workbook.xml", "")
    for path in (tmp_path / "book", write("parquet", b"PAR1\x15\0\0"), write("array", '[{"text": "a", "label": 1}]')):
        with pytest.raises(InputError, match="may be data"):
            refuse_data([path])


def test_a_plugins_own_option_of_that_name_is_refused(write):
    class Scheme:
        @hookimpl
        def add_options(self):
            return [Option("encoding", default="bio")]

    with pytest.raises(svmstruct.PluginError, match="rename or remove it"):
        svmstruct.learn(write("data", SENTENCES["gbk"]), ["ner", Scheme()], encoding="bilou")


def test_the_encoding_holds_for_the_trees_of_an_archive(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "bank.zip", "w") as archive:
        archive.writestr("a.mrg", "(S (N Ada) (V sings))")
        archive.writestr("b.txt", "(S (N Zoë) (V sings))".encode("cp1252"))
    with pytest.raises(InputError, match=r"bank.zip.b.txt:1: .*add --encoding cp1252"):
        list(read_trees(path))
    with reading_as("cp1252", path):
        assert [tree.words[0] for tree in read_trees(path)] == ["Ada", "Zoë"]
