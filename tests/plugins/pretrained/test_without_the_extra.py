import sys

import pytest

import svmstruct


def test_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(svmstruct.Error, match=r"svmstruct\[encoder\]"):
        svmstruct.learn([("dog", "animal"), ("Peru", "country")], "multiclass", encoder="any")
