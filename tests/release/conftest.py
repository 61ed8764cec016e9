from importlib.util import find_spec

import pytest

from helpers.kept_models import SAMPLES


@pytest.fixture
def among_samples(name, monkeypatch, tmp_path):
    """Work in the folder of the samples, whose files the kept models name by relative paths."""
    if name.endswith("-encoder") and not (find_spec("torch") and find_spec("transformers")):
        pytest.skip("the extra `encoder` is not installed")
    monkeypatch.setenv("SVMSTRUCT_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(SAMPLES)
    monkeypatch.syspath_prepend(SAMPLES)
