"""Seeded text, and small tokenizers and models that the reference libraries make."""

import json
import random

import tokenizers
import torch
import transformers
from tokenizers import decoders, pre_tokenizers, processors

LLAMA3_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
SPECIALS = {
    "gpt2": ["<|endoftext|>"],
    "smollm2": ["<|endoftext|>", "<|im_start|>", "<|im_end|>"],
    "llama3": ["<|begin_of_text|>", "<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>"],
}

WORDS = "the The quick brown fox naïve Straße привет мир 你好 世界 こんにちは مرحبا नमस्ते 한국어"
FRAGMENTS = [
    *WORDS.split(),
    *["'s", "'S", "'ſ", "'t", "'re", "'VE", "'m", "'ll", "'Ll", "'d", "'", "’s"],
    *["0", "7", "42", "2024", "1234567", "3.14", "٣٤", "Ⅷ", "½", "²"],
    *[" ", " ", " ", "  ", "    ", "\n", "\n\n", "\r\n", "\t", "\v", "\f", "\x1c", "\x85", "\xa0"],
    *["\u1680", "\u180e", "\u2003", "\u200b", "\u2028", "\u2029", "\u3000", "\ufeff", "\ufffd"],
    *["!", "?!", "...", ",", "(", ")", "->", "{}", "_", "\\", '"', "\0", "\x04", "\x7f", "\xad"],
    *[
        "😀",
        "👩‍👩‍👧",
        "🇯🇵",
        "e\u0301",
        "\U0010ffff",
        "<|",
        "|>",
        "<think>",
        "<think",
        "k>",
        "ink>7",
    ],
    *(token for tokens in SPECIALS.values() for token in tokens),
]


def random_text(rng, pieces=24):
    return "".join(rng.choices(FRAGMENTS, k=rng.randrange(pieces)))


def train_tokenizer(style):
    """A small vocabulary, with the steps of that family's tokenizer.json."""
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(ignore_merges=style == "llama3"))
    steps = [pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=style != "llama3")]
    if style == "smollm2":
        steps.insert(0, pre_tokenizers.Digits(individual_digits=True))
    if style == "llama3":
        steps.insert(0, pre_tokenizers.Split(tokenizers.Regex(LLAMA3_PATTERN), "isolated"))
    # Merges are learnt without splits, so that a wrong split shows as other tokens.
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=2000, initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), show_progress=False
    )
    rng = random.Random(0)
    tokenizer.train_from_iterator((random_text(rng) for _ in range(3000)), trainer)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps) if len(steps) > 1 else steps[0]
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(SPECIALS[style])
    tokenizer.add_tokens(["<think>", "<think", tokenizers.AddedToken("ink>7", normalized=False)])
    if style == "llama3":
        first = SPECIALS[style][0]
        template = processors.TemplateProcessing(
            single=f"{first} $A", special_tokens=[(first, tokenizer.token_to_id(first))]
        )
        tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), template])
    return tokenizer


def random_model(family, **overrides):
    """Awkward sizes, and weights large enough that every part of the model shows in the logits."""
    if family == "gpt2":
        sizes = {"n_embd": 60, "n_head": 3, "n_layer": 2, "n_positions": 700}
    else:
        sizes = {"hidden_size": 96, "intermediate_size": 200, "num_hidden_layers": 2}
        sizes |= {"num_attention_heads": 6, "num_key_value_heads": 2}
    sizes |= {"vocab_size": 2011, "bos_token_id": None, "eos_token_id": None}
    config = transformers.AutoConfig.for_model(family, **sizes | overrides)
    model = transformers.AutoModelForCausalLM.from_config(config).eval().requires_grad_(False)
    generator = torch.Generator().manual_seed(0)
    for name, weight in model.named_parameters():
        is_gain = weight.ndim == 1 and name.endswith("weight")
        weight.normal_(1.0 if is_gain else 0.0, 0.12, generator=generator)
    return model


def edit_json(path, change):
    """Applies `change`, a function or a dict of new values, to a JSON file."""
    data = json.loads(path.read_text())
    if callable(change):
        change(data)
    else:
        data |= change
    path.write_text(json.dumps(data))
