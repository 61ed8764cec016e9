import pytest

from svmstruct_pretrained import places

LINE = "Ferries leave the harbour at noon"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SVMSTRUCT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(places, "_folders", {})


@pytest.fixture
def tiny_encoder(tmp_path):
    """Makes a folder with random weights, and a byte-level tokeniser that looks for the spaces in a text."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

    def make(name="encoder", kind="Bert", settings="Bert", **changes):
        cutter = Tokenizer(models.BPE())
        cutter.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(special_tokens=["<a>", "<z>"], initial_alphabet=alphabet, show_progress=False)
        cutter.train_from_iterator([f" {LINE}", "the end"], trainer)
        cutter.post_processor = processors.TemplateProcessing("<a> $A <z>", special_tokens=[("<a>", 0), ("<z>", 1)])
        transformers.PreTrainedTokenizerFast(tokenizer_object=cutter).save_pretrained(tmp_path / name)
        sizes = {
            "Bert": {"hidden_size": 8, "num_attention_heads": 2, "intermediate_size": 8, "initializer_range": 0.5},
            "XLNet": {"d_model": 8, "n_head": 2, "d_inner": 8},
            "T5": {"d_model": 8, "num_heads": 2, "d_kv": 4, "d_ff": 8},
        }[settings] | {"vocab_size": cutter.get_vocab_size(), "num_hidden_layers": 1}
        torch.manual_seed(0)
        config = getattr(transformers, f"{settings}Config")(**sizes | changes)
        getattr(transformers, f"{kind}Model")(config).save_pretrained(tmp_path / name)
        return tmp_path / name

    return make
