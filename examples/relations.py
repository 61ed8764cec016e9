"""Gather the sentences about each entity that NER finds, then learn the relation merger(Org, Org) with `multiclass`."""

import itertools
from collections import defaultdict
from pathlib import Path

import svmstruct
from svmstruct_ner import entities

DATA = Path(__file__).parent / "data"
# Invented and model-labelled.
LABELLED = {
    "Der Ahorn Verlag fusioniert mit der Birke AG.": "merger",
    "Die Linde Musik GmbH übernimmt den Eichen Verlag.": "merger",
    "Die Erle AG und die Ulme GmbH planen eine Fusion.": "merger",
    "Die Tanne AG fusioniert mit der Pappel GmbH.": "merger",
    "Die Tanne AG beliefert die Linde Musik GmbH.": "none",
    "Die Ulme GmbH aus Bremen verklagt die Tanne AG.": "none",
    "Die Pappel GmbH kauft Papier beim Ahorn Verlag.": "none",
    "Die Erle AG und die Birke AG drucken Noten.": "none",
}

ner = svmstruct.learn(DATA / "namen.train.conll", "ner", qp="block")


def pairs(sentence):
    """Each pair of organisations, with the words between and after them as its features."""
    firms = [entity for entity in entities(ner, sentence) if entity.type == "Org"]
    for first, second in itertools.combinations(firms, 2):
        between, after = sentence[first.end : second.start], sentence[second.end :].rstrip(".")
        yield first.text, second.text, {"between": between.split(), "after": after.split()}


examples = [(features, label) for sentence, label in LABELLED.items() for *_, features in pairs(sentence)]
relation = svmstruct.learn(examples, "multiclass", qp="block")

news = (DATA / "nachrichten.txt").read_text(encoding="utf-8").replace(". ", ".\n").splitlines()
about = defaultdict(list)
for sentence in news:
    for entity in entities(ner, sentence):
        about[entity.type, entity.text].append(sentence)
for (kind, name), sentences in sorted(about.items()):
    print(f"{kind} {name}:", *sentences)
for sentence in news:
    for first, second, features in pairs(sentence):
        if relation.predict_one(features) == "merger":
            print(f"merger({first}, {second})")
