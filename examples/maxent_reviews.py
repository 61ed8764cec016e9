"""Maximum entropy on film reviews: counts meet at the optimum, and penalties tame a rare word."""

from collections import Counter
from pathlib import Path

import svmstruct
from svmstruct.blocks import read_lines

rows = [line.split("\t") for _, line in read_lines(Path(__file__).parent / "data/filme.train.tsv")]
reviews = [(Counter(word.strip(".,!?:").lower() for word in text.split()), label) for label, text in rows]
frequency = Counter(word for words, _ in reviews for word in words)

# Common words alone cannot separate the reviews, so the unpenalised optimum is finite.
common = [word for word, _ in frequency.most_common(5)]
examples = [({word: words[word] for word in common}, label) for words, label in reviews]
model = svmstruct.learn(examples, "multiclass", learner="crf", l2=0, tolerance=1e-9)
observed, expected = Counter(), Counter()
for x, y in examples:
    observed.update(model.psi(x, y))
    for label, probability in model.marginals(x).items():
        expected.update({name: probability * count for name, count in model.psi(x, label).items()})
print(f"{'class':9}{'word':8}observed  expected")
for label, word in sorted(expected):
    print(f"{label:9}{word:8}{observed[label, word]:8.0f}{expected[label, word]:10.3f}")

words, label = reviews[0]
rare = min(words, key=frequency.get)
print(f"\nThe weight for {label} of {rare!r}, seen in {frequency[rare]} review:")
for penalties in ({"l2": 0.001}, {"l2": 0.1}, {"l2": 10}, {"l1": 0.5}):
    model = svmstruct.learn(reviews, "multiclass", learner="crf", **penalties)
    print(f"  {penalties!s:14}{model.score({rare: 1}, label):7.3f}   {model.summary.nonzero_weights} weights are not 0")
