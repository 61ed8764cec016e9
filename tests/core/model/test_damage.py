"""Damaged files give a result or our own error. For a longer pass, add `--hypothesis-profile fuzz`.

Compiled kernels check no bounds, so run that with NUMBA_DISABLE_JIT=1, or NUMBA_BOUNDSCHECK=1 and a cache of its own.
"""

import contextlib
import functools
import io
import json
import os
import sys
import zipfile
from collections import Counter, OrderedDict, defaultdict

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, strategies as st
from hypothesis.extra import numpy as arrays

import svmstruct
from helpers.kept_models import CASES, CHECKPOINTS, MODELS, SAMPLES, open_model, train
from svmstruct import InputError, PluginError
from svmstruct.io import archive

INPUTS = {
    "svmlight": ("multiclass-vectors", "vectors.dat"),
    "qid": ("chain", "sequences.dat"),
    "columns": ("tagger", "columns.conll"),
    "entities": ("ner", "names.conll"),
    "conllu": ("tagger-conllu", "words.conllu"),
    "plain text": ("ner", "prose.txt"),
    "trees": ("pcfg", "trees.mrg"),
    "tagged sentences": ("pcfg", "tagged.txt"),
    "labelled text": ("multiclass-text", "documents.txt"),
    "labelled paths": ("taxonomy", "topics.txt"),
    "table": ("multiclass-table", "table.csv"),
}
ORIGINALS = {
    "svm_multiclass.txt": "vectors.dat",
    "svm_multiclass_rbf.txt": "vectors.dat",
    "svm_hmm.txt": "sequences.dat",
}
PIECES = [
    *(mark.encode() for mark in '\n\r\t :#()/",;-_.=0\0\x1b\x0c\x1c\x85\xa0\u2028\ufeff\u0301²٣'),
    *b'\xff qid: nan inf 1e999 1e308 -1 4294967296 99999999 -NONE- -DOCSTART- B- () "" ROOT'.split(),
    *(b"\n\n", b"9" * 20, b"9" * 5000, b"(" * 300),
]
VALUES = [None, True, -1, 0, 1, 2, 7, 10**6, 2**31, 2**70, 0.5, "", "x", "\ud800", [], [0], [[]], ["x"], {}]
VALUES += [{"array": 0}, {"array": 1}, {"tuple": []}, {"dict": [[], []]}, {"float": "nan"}]
kept = functools.cache(open_model)
# A seed, since the damage is too tangled for shrinking to say more than the failure does.
chance = st.randoms(use_true_random=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("damage")


@contextlib.contextmanager
def result_or_message():
    """A PluginError stands for an exception that a hook let through, so it is no message of ours."""
    try:
        yield
    except PluginError as error:
        if error.__cause__ is not None:
            raise
    except svmstruct.Error as error:
        assert str(error)


def damaged(content, random):
    for _ in range(random.randint(1, 3)):
        at, lines = random.randint(0, len(content)), content.splitlines(keepends=True) or [b""]
        line, words = random.randrange(len(lines)), content.split() or [b" "]
        content = random.choice(
            [
                content[:at] + random.choice(PIECES) + content[at:],
                content[:at] + random.choice(PIECES) + content[at + random.randint(1, 4) :],
                content[:at] + random.randbytes(1) + content[at + 1 :],
                content[:at] + content[at + random.randint(1, 20) :],
                content.replace(random.choice(words), random.choice(PIECES), random.choice([1, -1])),
                b"".join(lines[:line] + lines[line : line + 1] * random.choice([0, 2]) + lines[line + 1 :]),
                random.choice([content[:at], content[at:]]),
            ]
        )
    return content


def try_input(kind, folder, random):
    name, sample = INPUTS[kind]
    path = folder / sample
    path.write_bytes(damaged((SAMPLES / sample).read_bytes(), random))
    with result_or_message():
        svmstruct.classify(kept(name), path, os.devnull)
    if sample == CASES[name].sample:
        with result_or_message():
            svmstruct.evaluate(path, random.choice([path, MODELS / f"{name}.expected"]), CASES[name].plugin)
        with result_or_message():
            train(name, path, callback=lambda progress: True, jobs=1)


def use(path, sample):
    model = svmstruct.load(path)
    svmstruct.classify(model, SAMPLES / sample, os.devnull)
    model.describe(), model.strongest_weights()


def try_original(name, folder, random):
    (folder / name).write_bytes(damaged((SAMPLES / name).read_bytes(), random))
    with result_or_message():
        use(folder / name, ORIGINALS[name])


def try_bytes(name, folder, random):
    (folder / "bytes.model").write_bytes(damaged((MODELS / f"{name}.model").read_bytes(), random))
    with result_or_message():
        use(folder / "bytes.model", CASES[name].sample)


def unpacked(name, kind="model"):
    with zipfile.ZipFile(MODELS / f"{name}.{kind}") as file:
        header, content = (json.loads(file.read(f"{part}.json")) for part in ("header", "content"))
        stored = [np.load(io.BytesIO(file.read(f"arrays/{k}.npy"))) for k in range(len(header["arrays"]))]
    return header, content, stored


def repacked(path, header, content, stored):
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("header.json", json.dumps(header))
        file.writestr("content.json", json.dumps(content))
        for number, array in enumerate(stored):
            np.save(buffer := io.BytesIO(), array)
            file.writestr(f"arrays/{number}.npy", buffer.getvalue())
    return path


def places(tree):
    """Each (container, key). The ends of a long list stand for all of it."""
    keys = list(tree) if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else []
    for key in keys if isinstance(tree, dict) or len(keys) < 15 else [0, 1, -1]:
        yield tree, key
        if key != "history":
            yield from places(tree[key])


def alter_json(tree, random):
    container, key = random.choice(list(places(tree)))
    old, way = container[key], random.randrange(4)
    if way == 0:
        del container[key]
    elif way == 1 and type(old) in (int, list):
        container[key] = old + random.choice([-1, 1]) if type(old) is int else old + old[-1:]
    else:
        container[key] = random.choice(VALUES)


def altered_array(array, random):
    way = random.randrange(4)
    if way == 0:
        return array.astype(random.choice(["i1", "i4", "i8", "u4", "f4", "f8", "?", "c16", "U3", ">i4"]))
    if way == 1 or not array.size:
        shapes = [array[1:], array[:-1], array[:0], array[..., :-1], array[None], array.ravel(), array[::-1]]
        return random.choice([*shapes, np.concatenate([array, array]), np.zeros((), array.dtype)]).copy()
    array = array.copy()
    extremes = [np.nan, np.inf, 1e308, -1.0, 0.0] if array.dtype.kind == "f" else [-2, -1, 0, 1, 5, 1000, 2**31 - 1]
    array.flat[random.randrange(array.size)] = np.array(random.choice(extremes)).astype(array.dtype)
    return array


def altered(name, kind, folder, random):
    header, content, stored = unpacked(name, kind)
    part = random.choice(["header", "content", "content", "arrays"])
    if part == "arrays":
        number = random.randrange(len(stored))
        array = stored[number] = altered_array(stored[number], random)
        header["arrays"][number] = {"dtype": array.dtype.str, "shape": array.shape}
    else:
        alter_json(header if part == "header" else content, random)
    return repacked(folder / f"altered.{kind}", header, content, stored)


def try_altered(name, folder, random):
    with result_or_message():
        use(altered(name, "model", folder, random), CASES[name].sample)


def try_checkpoint(name, folder, random):
    path = altered(name, "checkpoint", folder, random)
    with result_or_message():
        train(name, checkpoint=path, resume=True, max_passes=4, jobs=1, **CHECKPOINTS[name])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
class TestDamage:
    @pytest.mark.parametrize("kind", INPUTS)
    @given(random=chance)
    def test_input(self, kind, folder, random):
        try_input(kind, folder, random)

    @pytest.mark.parametrize("name", ORIGINALS)
    @given(random=chance)
    def test_the_originals_models(self, name, folder, random):
        try_original(name, folder, random)

    @given(name=st.sampled_from(list(CASES)), random=chance)
    def test_a_models_bytes(self, name, folder, random):
        try_bytes(name, folder, random)

    @pytest.mark.parametrize("name", CASES)
    @given(random=chance)
    def test_a_valid_zip_with_altered_parts(self, name, folder, random):
        try_altered(name, folder, random)

    @pytest.mark.parametrize("name", CHECKPOINTS)
    @given(random=chance)
    def test_a_checkpoint_with_altered_parts(self, name, folder, random):
        try_checkpoint(name, folder, random)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("multiclass-text", '"labels", ', '"x", '),
        ("multiclass-text", '"food"', '{"tuple": []}'),
        ("multiclass-text", '{"set": []}', "7"),
        ("chain", '"DET"', '{"tuple": []}'),
        ("chain", '"beam": null', '"beam": "x"'),
        ("ner", '"PER"', "[]"),
        ("pcfg", '"max_length": null', '"max_length": "x"'),
        ("pcfg", '"VP"', "7"),
        ("multiclass-table", '"label", ","', '7, ","'),
        ("multiclass-text", '"serves"', "7"),
        ("ner", '["city"]', "7"),
        ("ner", '"recall_weight": null', '"recall_weight": 1e30'),
        ("chain", '"beam": null', f'"beam": {2**70}'),
        ("chain", '[{"name": "chain", "installed": true, "sha256": null}]', "[]"),
        ("tagger", "[false, 3,", "[true, 3,"),
    ],
)
def test_a_value_of_the_wrong_type_is_found_on_opening(name, old, new, tmp_path):
    *parts, stored = unpacked(name)
    assert old in json.dumps(parts)
    with pytest.raises(InputError, match="the model is damaged"):
        svmstruct.load(repacked(tmp_path / "m", *json.loads(json.dumps(parts).replace(old, new)), stored))


@pytest.mark.parametrize("name", ["tagger", "pcfg-spans"])
@pytest.mark.parametrize(("column", "value"), [(0, -1), (0, 1000), (1, -9), (1, 1000)])
def test_a_feature_that_names_nothing_is_found_on_opening(name, column, value, tmp_path):
    header, content, stored = unpacked(name)
    next(array for array in stored if array.ndim == 2)[-1, column] = value
    with pytest.raises(InputError, match="templates or texts that it does not have"):
        svmstruct.load(repacked(tmp_path / "m", header, content, stored))


def test_a_newer_format_is_refused_by_name(tmp_path):
    header, *rest = unpacked("chain")
    newer = {"format": header["format"], "version": archive.FORMAT_VERSIONS["model"] + 1}
    with pytest.raises(InputError, match=f"format version {newer['version']}, .* upgrade svmstruct"):
        svmstruct.load(repacked(tmp_path / "new.model", newer, *rest))


def test_a_model_that_unpacks_to_far_more_than_its_size_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "big.model", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        file.writestr("header.json", "{}")
        file.infolist()[0].file_size = 2**30
    with pytest.raises(InputError, match="above the limit"):
        svmstruct.load(tmp_path / "big.model")


@pytest.mark.parametrize(
    ("name", "option"), [("ner", "tokenizer"), ("ner", "feature_function"), ("multiclass-kernel", "kernel_function")]
)
@pytest.mark.parametrize("function", [":f", ""])
def test_a_header_cannot_name_code_to_run(name, option, function, write, tmp_path):
    code = write("code.py", f"open({str(tmp_path / 'ran')!r}, 'w').close()\nf = str.split\n")
    header, content, stored = unpacked(name)
    header["options"][option] = f"{code}{function}"
    content = json.loads(json.dumps(content).replace('"rbf"', '"custom"'))
    with result_or_message():
        use(repacked(tmp_path / "m", header, content, stored), CASES[name].sample)
    assert not (tmp_path / "ran").exists()


def test_options_of_prediction_are_not_saved(tmp_path):
    open_model("ner", tokenizer="whitespace").save(tmp_path / "m")
    assert len(svmstruct.load(tmp_path / "m").predict_one("Omar left.")) == 3


atoms = st.none() | st.booleans() | st.integers() | st.floats() | st.complex_numbers() | st.binary(max_size=5)
atoms |= st.text(st.characters(), max_size=5)
keys = st.integers() | st.text(max_size=3) | st.tuples(st.integers(), st.text(max_size=3))
dtypes = st.sampled_from(["?", "i1", "u4", "i8", "u8", "f2", "f4", "f8", "c16", "S3", "U3"]).map(np.dtype)
numpy_values = arrays.arrays(dtypes, arrays.array_shapes(min_dims=0, min_side=0, max_side=3)) | dtypes.flatmap(
    arrays.from_dtype
)


def containers(inner):
    mappings = st.dictionaries(keys | st.sampled_from(["array", "tuple"]), inner, max_size=3)
    kinds = [dict, OrderedDict, Counter, functools.partial(defaultdict, list)]
    sequences = st.lists(inner, max_size=3)
    return st.one_of(sequences, sequences.map(tuple), *(mappings.map(kind) for kind in kinds))


def exactly(value):
    """A form that is equal only for the same types, order and values, NaN and -0.0 included."""
    if isinstance(value, dict):
        return type(value), getattr(value, "default_factory", None), exactly(list(value.items()))
    if isinstance(value, list | tuple):
        return type(value), list(map(exactly, value))
    if scipy.sparse.issparse(value):
        return type(value), exactly(value.toarray())
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, exactly(value.tolist())
    return type(value), value if isinstance(value, set | frozenset) else repr(value)


def round_trip(folder, state):
    archive.write_archive(folder / "state", "model", {}, state)
    assert exactly(archive.read_archive(folder / "state", "model")[1]) == exactly(state)


@given(state=st.recursive(atoms | numpy_values | st.sets(keys) | st.frozensets(keys), containers, max_leaves=8))
def test_plain_state_comes_back_exactly(folder, state):
    round_trip(folder, state)


@pytest.mark.parametrize(
    "state",
    [
        np.asfortranarray(np.arange(6.0).reshape(2, 3)),
        np.arange(10)[::3],
        np.array([[1, "a"], [None, (2,)]], object),
        np.longdouble(1) / 3,
        np.clongdouble(1) / 3,
        np.float32("nan"),
        np.str_(""),
        [2**64, -0.0, float("-inf"), "\ud800"],
        *(getattr(scipy.sparse, kind)(np.eye(2, 3, dtype="f4")) for kind in ("csr_array", "csc_matrix", "dok_array")),
    ],
    ids=lambda state: type(state).__name__,
)
def test_unusual_plain_state_comes_back_exactly(folder, state):
    round_trip(folder, state)


@pytest.mark.parametrize("plugin", ["multiclass", "chain"])
def test_huge_feature_numbers_and_qids_just_work(plugin, cli, write):
    # The two qids are the same float.
    lines = [
        f"{tag} qid:{qid} {feature}:1\n" for qid in (10**16, 10**16 + 1) for tag, feature in ("a1", ("b", 2 * 10**9))
    ]
    data = write("data", "".join(lines))
    cli("learn", "--plugin", plugin, "--qp", "block", data, "model")
    scored = cli("classify", "--json", data, "model").json
    assert (scored["examples"], scored["metrics"]["accuracy"]) == (2 if plugin == "chain" else 4, 1)
    assert os.path.getsize("model") < 20_000


class Terminal(io.BytesIO):
    def isatty(self):
        return True


def written_to(screen, monkeypatch, model, data):
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(screen))
    svmstruct.classify(model, data, "-")
    return stream.buffer.getvalue().decode()


@pytest.mark.parametrize(
    ("name", "item"),
    [("multiclass-text", "food"), ("chain", "DET"), ("tagger", "café"), ("ner", "Omar"), ("pcfg", "dog")],
)
def test_escape_codes_reach_a_file_but_not_a_terminal(name, item, write, monkeypatch):
    clean = (SAMPLES / CASES[name].sample).read_text(encoding="utf-8")
    # In SVMlight, ASCII's control characters separate fields.
    codes, escapes = ("\x9b2J", r"\x9b2J") if name == "chain" else ("\x1b[2J\x9b\x07", r"\x1b[2J\x9b\x07")
    data = write("data", clean.replace(item, item + codes))
    model = train(name, data)
    shown = written_to(Terminal(), monkeypatch, model, data)
    assert item + escapes in shown and not set(shown) & set("\x1b\x9b\x07")
    assert item + codes in written_to(io.BytesIO(), monkeypatch, model, data)


def test_coloured_entities_keep_only_their_own_colours(write, monkeypatch):
    data = write("data", (SAMPLES / "names.conll").read_text(encoding="utf-8").replace("saw", "\x1b[8msaw"))
    shown = written_to(Terminal(), monkeypatch, open_model("ner", output="colour"), data)
    assert "[PER Omar]\x1b[0m" in shown and r"\x1b[8msaw" in shown and "\x1b[8m" not in shown
