"""--encoder with encoders of random weights: their pieces, their folders, and what reaches the disk."""

import json
import pickle
import shutil
import zipfile

import numpy as np
import pytest

import svmstruct
from svmstruct_pretrained import Pretrained, places, windows
from svmstruct_pretrained.network import Network
from svmstruct_pretrained.transformer import Transformer

WORDS = ["Ferries", "leave", "the", "harbour", "at", "noon"]
EXAMPLES = [("Ferries leave", "sea"), ("the harbour", "sea"), ("at noon", "time"), ("the end", "time")]
TEXTS = [f"ferry {number}" for number in range(40)]


def as_on_another_machine(tmp_path):
    shutil.rmtree(tmp_path / "cache")
    places._folders.clear()


def test_words_are_cut_as_they_are_within_a_text(tiny_encoder):
    network = Network(str(tiny_encoder()), None)
    (window,) = network.cutter.windows([WORDS], overlap=0)
    assert window.pieces == network.tokenizer(" " + " ".join(WORDS))["input_ids"]
    assert window.words == [-1, *range(len(WORDS)), -1]


@pytest.mark.parametrize("overlap", [0, 3])
def test_the_windows_hold_every_piece_and_no_more_than_fits(overlap, tiny_encoder):
    cutter = Network(str(tiny_encoder(max_position_embeddings=14)), None).cutter
    for length in range(1, 40):
        found = cutter.windows([(WORDS * 7)[:length]], overlap)
        assert all(len(one.pieces) <= 12 and (one.pieces[0], one.pieces[-1]) == (0, 1) for one in found)
        joined = found[0].words[1:-1] + [word for one in found[1:] for word in one.words[1 + overlap : -1]]
        assert joined == list(range(length))
        assert len(found[-1].words) > 2 + overlap or len(found) == 1


@pytest.mark.parametrize("kind, settings", [("XLNet", "XLNet"), ("T5Encoder", "T5"), ("T5", "T5")])
def test_other_architectures_give_the_same_vectors_again(kind, settings, tiny_encoder, tmp_path):
    pretrained, (expected,) = Pretrained.fit([WORDS], encoder=tiny_encoder(kind=kind, settings=settings))
    shutil.rmtree(tmp_path / "cache")
    _, found = Pretrained.load(pretrained.save()).encode([WORDS * 2, WORDS])
    assert len(expected) == len(WORDS)
    assert np.allclose(found, expected, atol=0.05)


@pytest.mark.parametrize("as_item", [str, str.split])
def test_half_a_character_counts_as_an_unknown_one(as_item, tiny_encoder):
    encoder = Transformer.open(str(tiny_encoder()))
    half, unknown = encoder.vectors([as_item("the \udc00end"), as_item("the \ufffdend")])
    assert np.array_equal(half, unknown)


@pytest.mark.parametrize(
    "file, change",
    [
        ("tokenizer.json", {"normalizer": {"type": "NFKC"}}),
        ("tokenizer.json", {"post_processor": None}),
        ("tokenizer_config.json", {"model_max_length": 300}),
        ("config.json", {"num_attention_heads": 4}),
    ],
    ids=str,
)
def test_the_same_weights_with_other_settings_are_refused_and_cached_apart(file, change, tiny_encoder):
    folder, other = tiny_encoder(), tiny_encoder("other")
    (other / file).write_text(json.dumps(json.loads((other / file).read_text()) | change))
    texts = ["ﬁne " * 200, "noon"]
    pretrained, _ = Pretrained.fit(texts, encoder=folder)
    with pytest.raises(svmstruct.InputError, match="right weights, but cuts or encodes texts otherwise"):
        Pretrained.load(pretrained.save(), other).encode(texts)
    ours, theirs = (Transformer.open(str(one)).vectors(texts) for one in (folder, other))
    assert not np.array_equal(ours, theirs)


def test_prediction_changes_nothing_on_the_disk(tiny_encoder, tmp_path):
    model = svmstruct.learn(EXAMPLES, "multiclass", encoder=tiny_encoder())
    model.save(tmp_path / "model")

    def cached():
        return {path: path.read_bytes() for path in (tmp_path / "cache").rglob("*") if path.is_file()}

    before = cached()
    assert tmp_path / "cache/encoded.sqlite" in before
    for one in (model, svmstruct.load(tmp_path / "model")):
        one.predict([*TEXTS, "at noon"])
        one.evaluate([(text, "sea") for text in TEXTS])
    assert cached() == before


def test_development_data_is_encoded_once_without_the_disk(tiny_encoder, monkeypatch):
    monkeypatch.setenv("SVMSTRUCT_CACHE_MB", "0")
    seen, encode = [], windows.text_vectors
    monkeypatch.setattr(windows, "text_vectors", lambda network, texts: seen.extend(texts) or encode(network, texts))
    dev = [(text, "sea") for text in TEXTS]
    svmstruct.tune(EXAMPLES, "multiclass", dev=dev, grid={"c": [0.1, 1, 10]}, encoder=tiny_encoder())
    assert seen.count(TEXTS[0]) == 1


def test_a_model_names_no_folder_and_still_finds_its_encoder(tiny_encoder, tmp_path, monkeypatch):
    folder = tiny_encoder("project-heron/tuned")
    model = svmstruct.learn(EXAMPLES, "multiclass", encoder=folder)
    expected, pickled = model.predict(TEXTS), pickle.dumps(model)
    model.save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        assert b"heron" not in archive.read("header.json") + archive.read("content.json")
    assert b"heron" not in pickled
    assert b"heron" not in pickle.dumps(model.state.encoder.pretrained)

    places._folders.clear()  # as in another process
    assert svmstruct.load(tmp_path / "model").predict(TEXTS) == expected

    as_on_another_machine(tmp_path)
    moved = shutil.move(folder, tmp_path / "tuned")
    with pytest.raises(svmstruct.InputError, match="needs the encoder's folder tuned; say where it is with --encoder"):
        svmstruct.load(tmp_path / "model").predict(TEXTS)
    assert svmstruct.load(tmp_path / "model", encoder=moved).predict(TEXTS) == expected
    monkeypatch.chdir(tmp_path)
    assert pickle.loads(pickled).predict(TEXTS) == expected


def test_a_stranger_of_the_same_name_does_not_hide_the_encoder(tiny_encoder, tmp_path, monkeypatch):
    pretrained, expected = Pretrained.fit(TEXTS, encoder=tiny_encoder("run/best"))
    tiny_encoder("best", intermediate_size=4)
    monkeypatch.chdir(tmp_path)
    assert np.array_equal(Pretrained.load(pretrained.save(), "best").encode(TEXTS), expected)


def test_an_older_model_keeps_its_folder_and_its_words_without_spaces(tiny_encoder):
    folder = tiny_encoder()
    network = Network(str(folder), None)
    saved = {"given": "../encoder", "name": str(folder), "revision": None, "checksum": network.checksum}
    encoder = Transformer.load(saved, "../encoder")
    pieces = network.tokenizer(WORDS, is_split_into_words=True, return_tensors="pt")
    firsts = [pieces.word_ids().index(word) for word in range(len(WORDS))]
    states = network.model(pieces["input_ids"].to(network.device), output_hidden_states=True).hidden_states
    expected = (sum(states) / len(states))[0, firsts].detach().cpu().numpy()
    for one in (encoder, pickle.loads(pickle.dumps(encoder))):
        assert np.allclose(one.vectors([WORDS])[0], expected, atol=0.01)


@pytest.mark.parametrize("absent", [None, "tokenizer.json", "tokenizer_config.json", "model.safetensors", "shard"])
def test_a_partly_fetched_encoder_is_completed(absent, tiny_encoder, monkeypatch):
    folder, downloads = tiny_encoder(), []
    if absent == "shard":
        (folder / "model.safetensors").rename(folder / "model-1.safetensors")
        shards = {"a": "model-1.safetensors", "b": "model-2.safetensors"}
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    elif absent:
        (folder / absent).unlink()

    def snapshot_download(name, local_files_only=False, **_):
        downloads.extend([] if local_files_only else [name])
        return folder

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    places.locate("some/encoder", None)
    assert downloads == (["some/encoder"] if absent else [])
