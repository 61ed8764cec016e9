"""Tagging with grammatical case, word by word and as a chain. "die" alone could be either case."""

import svmstruct

# Written for this example, and model-labelled.
SENTENCES = """
Das/Nom ist/Kopula die/Nom neue/Nom Ausgabe/Nom
Das/Nom bleibt/Kopula die/Nom beste/Nom Wahl/Nom
Wir/Nom suchen/Verb die/Akk beste/Akk Lösung/Akk
Er/Nom kennt/Verb die/Akk beste/Akk Lösung/Akk
Sie/Nom liest/Verb die/Akk neue/Akk Ausgabe/Akk
Er/Nom ist/Kopula ein/Nom guter/Nom Lehrer/Nom
"""
pairs = [[token.split("/") for token in line.split()] for line in SENTENCES.strip().splitlines()]
examples = [([word for word, _ in sentence], [tag for _, tag in sentence]) for sentence in pairs]

words = ["Das", "ist", "die", "beste", "Lösung"]
for order, name in [(0, "independently"), (1, "as a chain")]:
    model = svmstruct.learn(examples, "tagger", learner="crf", order=order, templates=["lower[0]"], l2=0.1)
    tags, marginals = model.predict_one(words), model.marginals(words).tags
    shown = (f"{word}/{tag} ({marginal[tag]:.2f})" for word, tag, marginal in zip(words, tags, marginals, strict=True))
    print(f"{name:14}", *shown)
