"""Values for the `scoring` of a search, under the names that sklearn-crfsuite gives them."""

from sklearn.metrics import make_scorer

from svmstruct.sklearn.metrics import flat_accuracy_score, sequence_accuracy_score

flat_accuracy = make_scorer(flat_accuracy_score)
sequence_accuracy = make_scorer(sequence_accuracy_score)
