"""The textbook picture of parsing as structured prediction: a sentence x, its tree y, and Ψ(x, y)."""

import svmstruct
from svmstruct_pcfg import parse_tree

tree = parse_tree("(S (NP (Det Die) (N Noten)) (VP (V erscheinen) (NP (Prep bei) (N Henle))))")
model = svmstruct.learn([(tree.sentence, tree)], "pcfg", lexical=True, learner="mle")

print("x =", " ".join(tree.words))
print("y =", model.predict_one("Die Noten erscheinen bei Henle"))
print("Ψ(x, y):")
for rule, count in model.psi(tree.sentence, tree).items():
    print(f"  {count:g}  {rule}")
