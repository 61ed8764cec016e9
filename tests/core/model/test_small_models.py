"""What a model's file leaves out, and `shrink`."""

import json
import os
import zipfile

import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra import numpy as arrays

import svmstruct
from helpers import data_sets
from helpers.plugins import plugin
from helpers.reference import DATA
from svmstruct.io import archive
from svmstruct.model.stored_weights import stored_weights, weights_of

TRAIN, TEST = (DATA / f"orders.{part}.jsonl" for part in ("train", "test"))


@given(
    arrays.arrays(
        st.sampled_from(["i2", "<i4", ">i4", "u4", "i8", "u8", "f8", "?"]), arrays.array_shapes(min_side=0, max_dims=3)
    ),
    st.integers(1, 300),
)
def test_compressed_arrays_come_back_whole(tmp_path_factory, array, repeats):
    array, path = np.concatenate([array] * repeats, dtype=array.dtype), tmp_path_factory.getbasetemp() / "archive"
    archive.write_archive(path, "model", {}, array)
    _, back = archive.read_archive(path, "model")
    assert back.dtype == array.dtype.newbyteorder("=")
    np.testing.assert_array_equal(back, array)


def test_a_model_that_compresses_very_well_still_opens(tmp_path):
    content = [np.zeros(2**25, np.uint8)] * 4
    archive.write_archive(tmp_path / "model", "model", {}, content)
    assert list(map(len, archive.read_archive(tmp_path / "model", "model")[1])) == [2**25] * 4


@given(st.lists(st.sampled_from([0.0, 0.1, -0.1, 1e-300]) | st.floats(-1e300, 1e300), max_size=50))
def test_stored_weights_come_back_whole(values):
    assert weights_of(stored_weights(np.array(values))).tolist() == values


@pytest.mark.parametrize("options", [{}, {"pairs": "seen"}, {"gazetteer": {"CITY": ["Lisbon", "Nowhere"]}}])
def test_features_without_a_weight_are_left_out_and_nothing_else_changes(options, tmp_path):
    model = svmstruct.learn(TRAIN, "ner", learner="crf", l1=0.3, **options)
    model.save(tmp_path / "once")
    svmstruct.load(tmp_path / "once").save(tmp_path / "twice")
    texts = [json.loads(line)["text"] for path in (TRAIN, TEST) for line in path.read_text().splitlines()]
    for name in ("once", "twice"):
        back = svmstruct.load(tmp_path / name)
        assert (back.w == model.w).all()
        assert back.strongest_weights(1000) == model.strongest_weights(1000)
        assert back.predict(texts) == model.predict(texts)
        assert [back.k_best(x, 1)[0][1] for x in texts] == pytest.approx([model.k_best(x, 1)[0][1] for x in texts])
        assert 3 * len(back.state.observer.save()["texts"]) < len(model.state.observer.save()["texts"]) * 2


def test_the_name_of_a_feature_without_a_weight_is_not_stored(tmp_path):
    examples = [([{"a": 1, "secret": 1e-3}, {"b": 1}], "XY")] * 5
    model = svmstruct.learn(examples, "chain", learner="crf", l1=0.5)
    model.save(tmp_path / "model")
    assert b"secret" not in zipfile.ZipFile(tmp_path / "model").read("content.json")
    assert svmstruct.load(tmp_path / "model").score(*examples[0]) == model.score(*examples[0])


def test_shrink_keeps_the_score_within_the_tolerance_and_claims_no_certificate(cli):
    cli("learn", "--plugin", "ner", TRAIN, "model")
    sizes = [os.path.getsize("model")]
    for tolerance in (0, 0.2):
        found = cli("shrink", "--json", "--tolerance", tolerance, "--dev", TEST, "model", "small").json
        assert found["before"] == cli("classify", "--json", TEST, "model").json["metrics"]["f1"]
        assert (
            found["before"] - tolerance
            <= found["after"]
            == cli("classify", "--json", TEST, "small").json["metrics"]["f1"]
        )
        sizes.append(os.path.getsize("small"))
    assert sizes[0] > 2 * sizes[1] > 2 * sizes[2]
    small = svmstruct.load("small")
    assert (small.summary.certified, small.summary.gap, small.summary.primal) == (False, None, None)
    assert "no certificate" in str(small)
    assert "provably" not in cli("inspect", "small").out
    cli("shrink", "--dev", TEST, "model", "model", status=1)
    assert "must go to a file" in cli("shrink", "--dev", TEST, "model", "-", status=2).message
    cli("shrink", "--tolerance", -1, "--dev", TEST, "model", "small", status=2)


@pytest.mark.parametrize("name", ["multiclass", "multilabel", "chain", "graph", "ranking", "tagger", "parser"])
def test_every_kind_of_model_shrinks(name, tmp_path):
    examples = data_sets.of_plugin(name, 0, 96).examples
    small = svmstruct.shrink(svmstruct.learn(examples[::2], name), examples[1::2], tolerance=0.01)
    small.save(tmp_path / "small")
    metric, before, after = small.summary["shrunk"].values()
    assert before - 0.01 <= after == svmstruct.load(tmp_path / "small").evaluate(examples[1::2]).metrics[metric]


def test_a_loss_may_not_rise_and_names_go_with_their_weights(tmp_path):
    own = plugin(psi=lambda x, y: {(word, y): 1 for word in x.split()}, outputs=lambda: "ab")
    model = svmstruct.Model.assemble(own, None, {("yes", "b"): 3.0, ("no", "b"): -2.0, ("rare", "b"): 0.01})
    svmstruct.shrink(model, [("yes", "b"), ("yes no no", "b"), ("rare no", "a")]).save(tmp_path / "small")
    assert dict(svmstruct.load(tmp_path / "small", own).w) == {("yes", "b"): 3.0}
