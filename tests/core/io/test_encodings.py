"""Encodings that are named, found or refused. The sentences are invented."""

import pytest
from hypothesis import given, settings, strategies as st

import svmstruct
from svmstruct import InputError, Option, UsageError, hookimpl
from svmstruct.blocks import read_lines, reading_as
from svmstruct.io.files import refuse_data

SENTENCES = {
    "cp1251": "Ольга B-PER\nпечёт O\nхлеб O\n\nТверь B-LOC\nспит O\n\n",
    "gbk": "李 B-PER\n梅 I-PER\n烤 O\n饼 O\n\n苏 B-LOC\n州 I-LOC\n下 O\n雨 O\n\n",
    "shift_jis": "花子 B-PER\nが O\n歌う O\n\n京都 B-LOC\nは O\n雨 O\n\n",
    "euc_kr": "민수 B-PER\n노래 O\n\n부산 B-LOC\n바다 O\n\n",
    "cp1253": "Ελένη B-PER\nτρέχει O\n\nΠάτρα B-LOC\nκοιμάται O\n\n",
}
WESTERN = ["Zoë", "à", "é", "Größe", "ação", "ääni", "¿Qué?", "l’été", "5 €", "“so”", "Þórður", "25°", "œuf", "plain"]


def lines_of(path):
    return [line for _, line in read_lines(path)]


@pytest.mark.parametrize("encoding", SENTENCES)
def test_another_script_needs_its_encoding_named(encoding, write):
    path = write("data", SENTENCES[encoding].encode(encoding))
    with pytest.raises(InputError, match=r"data:1: .*--encoding"):
        svmstruct.learn(path, "ner")
    with reading_as(encoding, path):
        assert lines_of(path) == SENTENCES[encoding].splitlines()


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WESTERN), min_size=1, max_size=30), st.sampled_from([" O", ",1.5,yes"]))
def test_western_text_needs_no_option(tmp_path_factory, words, rest):
    lines, path = ["word tag", *(word + rest for word in words)], tmp_path_factory.getbasetemp() / "western"
    path.write_bytes("\n".join(lines).encode("cp1252"))
    assert lines_of(path) == lines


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


def test_a_wrong_encoding_is_pointed_out(write, notices):
    with pytest.raises(UsageError, match="--encoding: 'base64' is not a known encoding"):
        svmstruct.learn(write("data", "a O\n"), "ner", encoding="base64")
    with pytest.raises(InputError, match="data:2: the text stops being valid UTF-8"):
        svmstruct.learn(write("data", b"a O\n\xe9 O\n"), "ner", encoding="utf8")
    with reading_as("cp1251", path := write("data", "хлеб\n")):
        lines_of(path)
    assert "looks like UTF-8" in notices.text


def test_a_model_does_not_replace_data_in_an_unknown_encoding(write):
    with pytest.raises(InputError, match="would overwrite a text file"):
        refuse_data([write("data", SENTENCES["gbk"].encode("gbk"))])


def test_a_plugins_own_option_of_that_name_is_refused(write):
    class Scheme:
        @hookimpl
        def add_options(self):
            return [Option("encoding", default="bio")]

    with pytest.raises(svmstruct.PluginError, match="rename or remove it"):
        svmstruct.learn(write("data", SENTENCES["gbk"]), ["ner", Scheme()], encoding="bilou")
