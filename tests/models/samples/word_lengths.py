"""The plugin that the kept pickles name, as a file, as a module and as an object. Do not change it."""

import svmstruct


@svmstruct.hookimpl
def psi(x, y):
    return {(y, "bias"): 1.0, (y, "length"): len(x) / 4}


@svmstruct.hookimpl
def outputs():
    return ["short", "long"]


class Lengths:
    def __init__(self, unit):
        self.unit = unit

    @svmstruct.hookimpl
    def psi(self, x, y):
        return {(y, "bias"): 1.0, (y, "length"): len(x) / self.unit}

    @svmstruct.hookimpl
    def outputs(self):
        return ["short", "long"]
