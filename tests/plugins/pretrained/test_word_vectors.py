"""--vectors: words that training never saw are known by their vectors alone."""

import numpy as np
import pytest

import svmstruct

CHANCE = np.random.default_rng(0)
WORDS = ["".join(CHANCE.choice(list("abcdefgh"), 7)) for _ in range(300)]
LABELS = {word: "XY"[number % 2] for number, word in enumerate(WORDS)}
VECTORS = "".join(
    f"{word} {' '.join(f'{value:.3f}' for value in CHANCE.normal(label == 'X', 0.2, 6))}\n"
    for word, label in LABELS.items()
)


def examples(plugin, words):
    return [([word], [LABELS[word]]) if plugin == "tagger" else (word, LABELS[word]) for word in words]


@pytest.mark.parametrize("plugin", ["tagger", "multiclass"])
@pytest.mark.parametrize("header", ["", "300 6\n"])
def test_unseen_words_are_known_without_the_file(plugin, header, write, tmp_path, notices):
    path = write("vectors.txt", header + VECTORS)
    svmstruct.learn(examples(plugin, WORDS[:200]), plugin, vectors=path).save(tmp_path / "model")
    path.unlink()
    assert svmstruct.load(tmp_path / "model").evaluate(examples(plugin, WORDS[200:])).metrics["loss"] == 0
    assert "cover 100.0% of the tokens" in notices.text


def test_the_share_of_covered_tokens_is_told(write, notices):
    path = write("vectors.txt", "".join(VECTORS.splitlines(keepends=True)[:50]))
    svmstruct.learn(examples("tagger", WORDS[:200]), "tagger", vectors=path)
    assert "cover 25.0% of the tokens" in notices.text


@pytest.mark.parametrize("line", ["short 1 2", "long" + " 1.0" * 7, "huge 1 2 3 4 5 inf", "a 1 2 3 4 5 x"])
def test_a_bad_line_is_named(line, write):
    with pytest.raises(svmstruct.InputError, match=r"vectors.txt.*301.*a word and 6 numbers"):
        svmstruct.learn(examples("tagger", WORDS), "tagger", vectors=write("vectors.txt", f"{VECTORS}{line}\n"))
