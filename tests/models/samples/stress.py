"""A plugin of parts that picks the stressed syllable of a word. Kept checkpoints hold this file's checksum."""

import numpy as np

from svmstruct import Parts, hookimpl


@hookimpl
def parts(x):
    features = [{f"is {one}": 1, f"{len(x) - i} from the end": 1, "letters": len(one)} for i, one in enumerate(x)]
    return {"syllable": Parts(features)}


@hookimpl
def chosen(x, y):
    return {"syllable": np.arange(len(x)) == y}


@hookimpl
def decode(x, scores):
    return int(scores["syllable"].argmax())
