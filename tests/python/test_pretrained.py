"""Real checkpoints against transformers."""

import json

import numpy as np
import pytest
import torch
import transformers
from bindings import Chat, Model, Tokenizer, ferrule

GPT2 = "openai-community/gpt2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROMPTS = [
    "The meaning of life is",
    "def fibonacci(n):\n    if n <= 1:\n        return",
    "Die Würde des Menschen ist unantastbar. Sie zu",
    "東京は日本の首都です。Привет, мир!",
    "I love pizza 🍕🎉 and my family 👩‍👩‍👧 because",
]


def load(folder, dtype):
    model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=dtype)
    return model.requires_grad_(False)


@pytest.fixture(scope="module")
def gpt2(pretrained):
    folder = pretrained(GPT2)
    return folder, load(folder, torch.float32), transformers.AutoTokenizer.from_pretrained(folder)


@pytest.mark.parametrize("prompt", PROMPTS)
def test_gpt2_greedy_tokens(gpt2, prompt):
    folder, model, tokenizer = gpt2
    ids = tokenizer(prompt).input_ids
    assert Tokenizer(folder).encode(prompt) == ids

    # Each token is the likeliest after those before it, so one pass checks them all.
    ours = Model(folder).generate(ids, 64)
    logits = model(torch.tensor([ids + ours[:-1]])).logits[0, len(ids) - 1 :]
    assert len(ours) == 64
    assert ours == logits.argmax(-1).tolist()


def test_gpt2_from_the_command_line(gpt2):
    _, model, tokenizer = gpt2
    inputs = tokenizer(PROMPTS[3], return_tensors="pt")
    tokens = model.generate(**inputs, max_new_tokens=24, do_sample=False)
    expected = tokenizer.decode(tokens[0, inputs.input_ids.shape[1] :], skip_special_tokens=True)
    result = ferrule("generate", "--model", GPT2, "--prompt", PROMPTS[3], "--max-tokens", 24)
    assert (result.stdout, result.stderr) == (expected + "\n", "")


def test_smollm2_logits(pretrained):
    folder = pretrained(SMOLLM2)
    ids = Chat(folder).encode([{"role": "user", "content": PROMPTS[0]}])
    ours = Model(folder).logits([ids[:-4], *([token] for token in ids[-4:])])
    exact, rough = (
        load(folder, dtype)(torch.tensor([ids])).logits[0, -5:].float().numpy()
        for dtype in (torch.float32, torch.bfloat16)
    )
    assert np.linalg.norm(ours - exact) <= 1.5 * np.linalg.norm(rough - exact)


def test_the_default_model_answers_and_stops(pretrained):
    pretrained(SMOLLM2)
    result = ferrule("generate", "--prompt", "What is the capital of France? Answer briefly.")
    assert "Paris" in result.stdout
    assert "<|" not in result.stdout
    assert len(result.stdout) < 400


@pytest.mark.parametrize("prompt_tokens", [128, 1100])
def test_smollm2_memory(pretrained, prompt_tokens):
    result = ferrule(
        *("bench", "--model", pretrained(SMOLLM2), "--json", "--repeat", 1, "--max-tokens", 8),
        *("--prompt-tokens", prompt_tokens),
        FERRULE_DEVICE="cpu",
    )
    report = json.loads(result.stdout)
    assert 0 < report["peak_rss_bytes"] <= 1.15 * (report["weight_bytes"] + report["cache_bytes"])
