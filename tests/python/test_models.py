"""Models with random weights against transformers. Nothing here needs the network."""

import copy
import itertools
import json
import re

import numpy as np
import pytest
import safetensors.torch
import torch
from bindings import FerruleError, Model
from samples import edit_json, random_model

LLAMA3_ROPE = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 128,
}
VARIANTS = {
    "llama": ("llama", {}),
    "llama 3.2": (
        "llama",
        {"rope_parameters": LLAMA3_ROPE | {"rope_theta": 5e4}, "tie_word_embeddings": True},
    ),
    "llama with biases": (
        "llama",
        {"attention_bias": True, "mlp_bias": True, "head_dim": 10, "num_key_value_heads": 6},
    ),
    "llama with one key head": ("llama", {"num_key_value_heads": 1, "rms_norm_eps": 0.01}),
    "gpt2": ("gpt2", {}),
    "gpt2 untied": ("gpt2", {"tie_word_embeddings": False, "n_inner": 50}),
}
# A short prompt, single steps, a prompt of several chunks that makes the cache grow, and steps.
LENGTHS = [5, 1, 1, 1, 3, 550, 1, 1]
TOKENS = np.random.default_rng(0).integers(2011, size=sum(LENGTHS)).tolist()
ENDS = list(itertools.accumulate(LENGTHS))


def our_logits(folder):
    return Model(folder).logits([TOKENS[a:b] for a, b in itertools.pairwise([0, *ENDS])])


def their_logits(model):
    return model(torch.tensor([TOKENS])).logits[0, [end - 1 for end in ENDS]].float().numpy()


def relative_error(actual, expected, axis=None):
    return np.linalg.norm(actual - expected, axis=axis) / np.linalg.norm(expected, axis=axis)


@pytest.mark.parametrize("variant", VARIANTS)
def test_float32_logits(tmp_path, variant):
    family, overrides = VARIANTS[variant]
    model = random_model(family, **overrides)
    model.save_pretrained(tmp_path)
    assert relative_error(our_logits(tmp_path), their_logits(model), axis=1).max() < 1e-4


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize("variant", ["llama", "llama 3.2", "gpt2"])
def test_16_bit_logits(tmp_path, variant, dtype):
    """Ours may be 1.5 times as far from float32, on the same weights, as PyTorch's are."""
    family, overrides = VARIANTS[variant]
    model = random_model(family, **overrides)
    copy.deepcopy(model).to(getattr(torch, dtype)).save_pretrained(tmp_path)
    exact, rough = (
        their_logits(type(model).from_pretrained(tmp_path, dtype=d).requires_grad_(False))
        for d in (torch.float32, getattr(torch, dtype))
    )
    ours = relative_error(our_logits(tmp_path), exact, axis=1)
    assert (ours <= 1.5 * relative_error(rough, exact, axis=1)).all()


@pytest.mark.parametrize("type_key", ["rope_type", "type"])
def test_old_config_spelling_and_shards(tmp_path, type_key):
    model = random_model("llama", **VARIANTS["llama 3.2"][1])
    model.save_pretrained(tmp_path, max_shard_size="200KB")
    assert len(list(tmp_path.glob("*.safetensors"))) > 2

    def respell(config):
        rope = config.pop("rope_parameters")
        rope[type_key] = rope.pop("rope_type")
        config |= {"rope_theta": rope.pop("rope_theta"), "rope_scaling": rope}
        del config["head_dim"], config["mlp_bias"]

    edit_json(tmp_path / "config.json", respell)
    assert relative_error(our_logits(tmp_path), their_logits(model)) < 1e-4


@pytest.mark.parametrize("family", ["llama", "gpt2"])
def test_greedy_tokens(tiny, family):
    prompt = torch.tensor([TOKENS[:7]])
    expected = random_model(family).generate(prompt, max_new_tokens=70, do_sample=False)
    assert Model(tiny(family)).generate(TOKENS[:7], 70) == expected[0, 7:].tolist()


def test_samples_follow_the_softmax(tmp_path):
    model = random_model("llama", vocab_size=8)
    model.save_pretrained(tmp_path)
    ours, draws, temperature = Model(tmp_path), 1500, 1.7
    tokens = [ours.generate([3], 1, temperature, seed)[0] for seed in range(draws)]
    logits = model(torch.tensor([[3]])).logits[0, 0]
    expected = draws * torch.softmax(logits / temperature, 0).numpy()
    chi_square = ((np.bincount(tokens, minlength=8) - expected) ** 2 / expected).sum()
    assert chi_square < 24.3  # passed once in 1,000 by chance, at 7 degrees of freedom


@pytest.mark.parametrize(
    ("family", "change", "message"),
    [
        ("llama", {"model_type": "mamba"}, 'unsupported model_type: "mamba"'),
        ("llama", {"model_type": None}, "model_type is missing"),
        ("llama", {"architectures": ["LlamaForTokenClassification"]}, "LlamaForTokenClass"),
        ("llama", {"hidden_act": "relu"}, 'unsupported hidden_act: "relu"'),
        ("llama", {"rope_scaling": {"type": "yarn"}}, 'unsupported rope_type: "yarn"'),
        ("llama", {"rope_parameters": {"rope_type": "llama3"}}, "factor is missing"),
        ("llama", {"rope_parameters": {"partial_rotary_factor": 0.5}}, "partial_rotary_factor"),
        ("llama", {"rope_interleaved": True}, "unsupported rope_interleaved"),
        ("llama", {"quantization_config": {"quant_method": "gptq"}}, "gptq"),
        ("llama", {"hidden_size": None}, "hidden_size is missing"),
        ("llama", {"hidden_size": "96"}, 'bad hidden_size: "96"'),
        ("llama", {"num_hidden_layers": 10**12}, "bad num_hidden_layers"),
        ("llama", {"num_attention_heads": 0}, "bad num_attention_heads: 0"),
        ("llama", {"num_key_value_heads": 4}, "does not divide"),
        ("llama", {"head_dim": 15}, "even head_dim"),
        ("llama", {"rms_norm_eps": -1}, "bad rms_norm_eps"),
        ("llama", {"eos_token_id": "</s>"}, "eos_token_id"),
        ("llama", {"num_hidden_layers": 3}, "model.layers.2.input_layernorm.weight is missing"),
        ("llama", {"intermediate_size": 7}, "has shape [200,96], but config.json implies [7,96]"),
        ("gpt2", {"activation_function": "relu"}, 'unsupported activation_function: "relu"'),
        ("gpt2", {"scale_attn_weights": False}, "unsupported scale_attn_weights"),
        ("gpt2", {"scale_attn_by_inverse_layer_idx": True}, "scale_attn_by_inverse_layer_idx"),
        ("gpt2", {"tie_word_embeddings": False}, "lm_head.weight is missing"),
        ("gpt2", {"n_head": 7}, "n_head does not divide n_embd"),
    ],
)
def test_refusals_name_the_cause(tiny, family, change, message):
    folder = tiny(family)
    edit_json(folder / "config.json", change)
    with pytest.raises(FerruleError, match=re.escape(message)):
        Model(folder)


def test_integer_weights_are_refused(tiny):
    path = tiny() / "model.safetensors"
    weights = safetensors.torch.load(path.read_bytes())
    weights["lm_head.weight"] = weights["lm_head.weight"].to(torch.int8)
    safetensors.torch.save_file(weights, path)
    with pytest.raises(FerruleError, match=r"lm_head\.weight is int8"):
        Model(path.parent)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"model_type": "llama",', "not valid JSON at line 1"),
        (json.dumps([]), "not a JSON object"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
)
def test_damaged_config(tmp_path, text, message):
    (tmp_path / "config.json").write_text(text)
    with pytest.raises(FerruleError, match=rf"config\.json: .*{message}"):
        Model(tmp_path)
