"""--encoder, with a small real model."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

import svmstruct
from helpers.reference import DATA
from svmstruct_pretrained import windows
from svmstruct_pretrained.network import Network
from svmstruct_pretrained.places import locate
from svmstruct_pretrained.transformer import Transformer

pytestmark = pytest.mark.skipif(
    not (find_spec("torch") and find_spec("transformers")), reason="the extra `encoder` is not installed"
)
NAME = "sentence-transformers/all-MiniLM-L6-v2"
ANIMALS = [(word, "animal") for word in ("dog", "cat", "horse", "sheep", "wolf", "lion")]
COUNTRIES = [(word, "country") for word in ("France", "Peru", "Japan", "Kenya", "Norway", "India")]


@pytest.fixture(scope="module")
def folder():
    try:
        return locate(NAME, None)
    except svmstruct.InputError:
        pytest.skip(f"{NAME} cannot be downloaded")


@pytest.fixture(scope="module")
def network(folder):
    return Network(folder, None)


def test_words_that_training_never_saw_are_understood(folder, tmp_path):
    svmstruct.learn(ANIMALS + COUNTRIES, "multiclass", encoder=NAME).save(tmp_path / "model")
    assert svmstruct.load(tmp_path / "model").predict(["goat", "Brazil"]) == ["animal", "country"]


@pytest.mark.parametrize("plugin, name", [("ner", "namen.train.conll"), ("parser", "toy.test.trees")])
def test_a_saved_model_predicts_the_same(plugin, name, folder, tmp_path):
    model = svmstruct.learn(DATA / name, plugin, encoder=folder)
    model.save(tmp_path / "model")
    scores = svmstruct.classify(svmstruct.load(tmp_path / "model"), DATA / name).metrics
    assert scores == svmstruct.classify(model, DATA / name).metrics and scores["f1"] > 0.95
    assert len(model.w) > len(svmstruct.learn(DATA / name, plugin).w)


def test_a_word_gets_its_first_piece(network):
    # The pieces are [CLS] the x ##yl ##ophone hum ##s [SEP].
    pieces = network.tokenizer("the xylophone hums", return_tensors="pt").to(network.device)
    names = network.tokenizer.convert_ids_to_tokens(pieces["input_ids"][0])
    firsts = [place for place, name in enumerate(names) if name[0] not in "[#"]
    states = network.model(**pieces, output_hidden_states=True).hidden_states
    expected = (sum(states[-4:]) / 4)[0, firsts].detach().cpu().numpy()
    found, _ = windows.word_vectors(network, [["the", "xylophone", "hums"], ["a", "longer", "one"] * 5])
    assert np.allclose(found, expected, atol=1e-4)


def test_nothing_is_cut_off_a_long_text(network):
    (vectors,) = windows.word_vectors(network, [["the", "xylophone", "hums"] * 300])
    assert len(vectors) == 900 and np.linalg.norm(vectors, axis=1).min() > 1
    one, other = windows.text_vectors(network, ["rain " * 600 + ending * 100 for ending in ("dog ", "law ")])
    assert not np.allclose(one, other, atol=1e-3)


def test_the_cache_saves_encoding_again_and_keeps_its_size(folder, monkeypatch, tmp_path):
    monkeypatch.setenv("SVMSTRUCT_CACHE_MB", "1")
    encoder, texts = Transformer.open(folder), [f"text {number}" for number in range(40)]
    encoder.vectors([[f"{number}", *"abcdefghij"] for number in range(300)], is_training=True)  # 2.5 MB
    first = encoder.vectors(texts, is_training=True)
    assert (tmp_path / "cache/encoded.sqlite").stat().st_size < 1.3e6
    monkeypatch.setattr(windows, "text_vectors", lambda *_: pytest.fail("encoded again"))
    assert np.array_equal(encoder.vectors(texts), first)


def test_only_the_same_weights_in_safetensors_are_loaded(folder, tmp_path):
    from safetensors.numpy import load_file, save_file

    svmstruct.learn(ANIMALS + COUNTRIES, "multiclass", encoder=folder).save(tmp_path / "model")
    moved = shutil.copytree(folder, tmp_path / "moved")
    assert svmstruct.load(tmp_path / "model", encoder=moved).predict_one("goat") == "animal"

    weights = load_file(moved / "model.safetensors")
    weights["embeddings.LayerNorm.bias"][0] += 0.01
    (moved / "model.safetensors").unlink()
    save_file(weights, moved / "model.safetensors", {"format": "pt"})
    with pytest.raises(svmstruct.InputError, match="other weights"):
        svmstruct.load(tmp_path / "model", encoder=moved).predict_one("goat")

    (moved / "model.safetensors").rename(moved / "pytorch_model.bin")
    with pytest.raises(svmstruct.InputError, match=r"no model\.safetensors"):
        svmstruct.learn(ANIMALS + COUNTRIES, "multiclass", encoder=moved)


def test_offline_the_message_says_what_to_do(tmp_path):
    command = [sys.executable, "-m", "svmstruct", "learn", "--plugin", "ner", "--encoder", NAME]
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    run = subprocess.run([*command, DATA / "namen.train.conll", tmp_path / "model"], env=offline, capture_output=True)
    assert run.returncode and b"give --encoder FOLDER" in run.stderr and b"Traceback" not in run.stderr
