import multiprocessing
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

import svmstruct
from helpers.reference import DATA

TEXT = "Die Noten erscheinen bei Henle."


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("serving") / "model"
    svmstruct.learn(DATA / "wortarten.train.conll", "tagger", qp="block").save(path)
    return path


@pytest.mark.parametrize("sentence", [TEXT + "\n", "Die\nNoten\nerscheinen\nbei\nHenle\n.\n\n"])
def test_standard_input_is_answered_sentence_by_sentence(path, sentence):
    command = [sys.executable, "-m", "svmstruct", "classify", "-", path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for _ in range(2):
            process.stdin.write(sentence), process.stdin.flush()
            assert [process.stdout.readline() for _ in range(7)][-3:] == ["Henle\tName\n", ".\tPunct\n", "\n"]
        process.stdin.close()
    assert process.returncode == 0


def test_memory_does_not_grow_with_the_file(path, write, tmp_path, monkeypatch):
    monkeypatch.setattr("svmstruct.io.text._CHUNK", 2**14)
    model, peaks = svmstruct.load(path), []
    for count in (1, 2500, 10_000):
        text = write("text", "".join(f"Wort{number % 50}\tN\n\n" for number in range(count)))
        tracemalloc.start()
        assert svmstruct.classify(model, text, tmp_path / "out").examples == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
def test_a_model_serves_threads_and_forks(path):
    model, texts = svmstruct.load(path), [TEXT, "Wir hören eine neue Sonate"] * 300
    expected = model.predict(texts)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.predict_one, texts)) == expected
    child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(model.predict(texts) != expected))
    child.start(), child.join(60)
    assert child.exitcode == 0
