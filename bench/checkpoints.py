"""Random-weight checkpoints of the models, written once and kept in the user's cache folder."""

import json
import math
import os
from collections.abc import Callable, Iterator
from dataclasses import astuple
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.plan import MAX_POSITIONS, NORM_EPSILON, ROPE_BASE, WEIGHT_SCALE, Model

FOLDER = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ferrule-bench"
PERIOD = 1_000_003  # of the weights; drawing a billion numbers would take too long


def shapes(model: Model) -> Iterator[tuple[str, tuple[int, ...]]]:
    width, hidden, kv_width = model.width, model.hidden, model.kv_heads * model.head_size
    yield "model.embed_tokens", (model.vocabulary, width)
    yield "model.norm", (width,)
    for index in range(model.layers):
        layer = f"model.layers.{index}"
        yield f"{layer}.input_layernorm", (width,)
        yield f"{layer}.self_attn.q_proj", (width, width)
        yield f"{layer}.self_attn.k_proj", (kv_width, width)
        yield f"{layer}.self_attn.v_proj", (kv_width, width)
        yield f"{layer}.self_attn.o_proj", (width, width)
        yield f"{layer}.post_attention_layernorm", (width,)
        yield f"{layer}.mlp.gate_proj", (hidden, width)
        yield f"{layer}.mlp.up_proj", (hidden, width)
        yield f"{layer}.mlp.down_proj", (width, hidden)


def weights(model: Model) -> dict[str, NDArray[Any]]:
    """Norms are ones, and the matrices are windows on one random sequence."""
    import ml_dtypes

    dtype = ml_dtypes.bfloat16 if model.dtype == "bfloat16" else np.float16
    random = np.random.default_rng(0)
    longest = max(math.prod(shape) for _, shape in shapes(model))
    sequence = np.resize(random.normal(0, WEIGHT_SCALE, PERIOD).astype(dtype), PERIOD + longest)

    def window(shape: tuple[int, ...]) -> NDArray[Any]:
        return sequence[random.integers(PERIOD) :][: math.prod(shape)].reshape(shape)

    return {
        f"{name}.weight": window(shape) if len(shape) == 2 else np.ones(shape, dtype)
        for name, shape in shapes(model)
    }


def write_safetensors(model: Model, folder: Path) -> None:
    from safetensors.numpy import save_file

    config = {
        "architectures": ["LlamaForCausalLM"],
        "model_type": "llama",
        "hidden_act": "silu",
        "hidden_size": model.width,
        "intermediate_size": model.hidden,
        "num_hidden_layers": model.layers,
        "num_attention_heads": model.heads,
        "num_key_value_heads": model.kv_heads,
        "vocab_size": model.vocabulary,
        "max_position_embeddings": MAX_POSITIONS,
        "rms_norm_eps": NORM_EPSILON,
        "rope_theta": ROPE_BASE,
        "tie_word_embeddings": True,
        "torch_dtype": model.dtype,
    }
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config, indent=2))
    save_file(weights(model), folder / "model.safetensors")


def write_gguf(model: Model, path: Path) -> None:
    import gguf

    writer = gguf.GGUFWriter(path, "llama")
    writer.add_embedding_length(model.width)
    writer.add_feed_forward_length(model.hidden)
    writer.add_block_count(model.layers)
    writer.add_head_count(model.heads)
    writer.add_head_count_kv(model.kv_heads)
    writer.add_vocab_size(model.vocabulary)
    writer.add_context_length(MAX_POSITIONS)
    writer.add_layer_norm_rms_eps(NORM_EPSILON)
    writer.add_rope_freq_base(ROPE_BASE)
    writer.add_tokenizer_model("none")

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, model.layers)
    kind = gguf.GGMLQuantizationType["BF16" if model.dtype == "bfloat16" else "F16"]
    for name, tensor in weights(model).items():
        gguf_name = names.get_name(name, try_suffixes=[".weight"])
        if tensor.ndim == 1:  # llama.cpp takes norms only in float32
            writer.add_tensor(gguf_name, tensor.astype(np.float32))
        else:
            writer.add_tensor(gguf_name, tensor.view(np.uint8), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def cached(model: Model, suffix: str, write: Callable[[Model, Path], None]) -> Path:
    path = FOLDER / ("-".join(map(str, astuple(model))) + suffix)
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=FOLDER) as scratch:
            write(model, Path(scratch) / path.name)
            (Path(scratch) / path.name).rename(path)
    return path


def safetensors_folder(model: Model) -> Path:
    return cached(model, "", write_safetensors)


def gguf_file(model: Model) -> Path:
    return cached(model, ".gguf", write_gguf)
