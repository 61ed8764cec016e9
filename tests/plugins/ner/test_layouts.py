"""One corpus gives the same model, however it is written."""

import random

import pytest
from hypothesis import Phase, given, settings, strategies as st

import svmstruct
from helpers.corpora import LAYOUTS, SCHEMES, SPELLINGS, tags_of

FILLERS = ["und", "sah", "heute", "bei", "mit", "ohne", "kam", "nach", "für", "dort"]
NAMES = {"PER": ["Ada", "Bo", "Cy", "Di"], "LOC": ["Ulm", "Rom", "Köln"], "WORK_OF_ART": ["Lied", "Ode", "Fuge"]}


def random_corpus(seed):
    """The words and spans of each sentence. The first has neighbours of one type, which every scheme must part."""
    rng = random.Random(seed)
    corpus = [(["Ada", "Bo", "Cy", "Di", "Ada", "Bo", "kam"], [("PER", 0, 3), ("PER", 3, 5), ("PER", 5, 6)])]
    for number in range(rng.randint(5, 9)):
        words, spans = [f"{rng.choice(FILLERS)}{'e' * number}"], []
        for _ in range(rng.randint(1, 3)):
            kind = rng.choice(list(NAMES))
            name = rng.choices(NAMES[kind], k=rng.randint(1, 3))
            spans.append((kind, len(words), len(words) + len(name)))
            words += [*name, *rng.choices(FILLERS, k=rng.randint(1, 2))]
        corpus.append((words, spans))
    return corpus


def learn(folder, corpus, layout, scheme, spelling):
    sentences = [(words, tags_of(len(words), spans, scheme, spelling), spans) for words, spans in corpus]
    path = folder / layout
    path.write_text(LAYOUTS[layout](sentences), encoding="utf-8")
    options = {"tag_column": "MISC:NER"} if layout == "misc.conllu" else {}
    return svmstruct.learn(path, "ner", C=1000, qp="block", **options), path, sentences


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=3, phases=[Phase.generate])
@given(seed=st.integers(0, 10**6), scheme=st.sampled_from(SCHEMES), spelling=st.sampled_from(SPELLINGS))
def test_every_layout_scheme_and_spelling(tmp_path_factory, layout, seed, scheme, spelling):
    folder, corpus = tmp_path_factory.mktemp("corpus"), random_corpus(seed)
    usual, _, _ = learn(folder, corpus, "plain.conll", "iob2", SPELLINGS[0])
    model, path, sentences = learn(folder, corpus, layout, scheme, spelling)
    assert model.summary["primal"] == usual.summary["primal"]

    scores = svmstruct.classify(model, path, folder / "predictions").metrics
    assert scores["f1"] == 1
    kinds = [kind for _, spans in corpus for kind, _, _ in spans]
    assert {kind: row["support"] for kind, row in scores["per_type"].items()} == {k: kinds.count(k) for k in kinds}
    assert (folder / "predictions").read_text(encoding="utf-8") == LAYOUTS[layout](sentences, predicted=True)
    options = {"tag_column": "MISC:NER"} if layout == "misc.conllu" else {}
    assert svmstruct.evaluate(path, folder / "predictions", "ner", **options).metrics["f1"] == 1
