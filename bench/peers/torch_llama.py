"""Llama at PyTorch's best: merged projections, a static cache, torch.compile and CUDA graphs.

A task is MODEL:prefill or MODEL:decode. Each takes a minute to compile, so each gets a process.
"""

from dataclasses import dataclass
from functools import partial

import torch
import torch._inductor.config
from torch.nn import functional

from bench.peers.base import Array, Peer
from bench.peers.torch_ops import set_up, synchronize, version
from bench.plan import NORM_EPSILON, PROMPT_TOKENS, ROPE_BASE, WEIGHT_SCALE, Figures, Model, Plan
from bench.timing import elapsed, tokens_per_second

# Unrelated logits are 1.4 apart; rounding in another order moves them by a few hundredths.
LOGIT_TOLERANCE = 0.25


@dataclass
class Layer:
    qkv: Array
    out: Array
    gate_up: Array
    down: Array
    keys: Array
    values: Array


class Llama:
    def __init__(self, model: Model, positions: int, device: str) -> None:
        def static(tensor: Array) -> Array:
            torch._dynamo.mark_static_address(tensor)  # or a CUDA graph would copy it at each call
            return tensor

        def random(*shape: int) -> Array:
            dtype = getattr(torch, model.dtype)
            return static(torch.randn(shape, dtype=dtype, device=device) * WEIGHT_SCALE)

        self.model = model
        self.embedding = random(model.vocabulary, model.width)
        self.norm_weight = static(random(model.width) + 1)
        half = model.head_size // 2
        self.frequencies = static(ROPE_BASE ** -(torch.arange(half, device=device) / half))
        self.slots = static(torch.arange(positions, device=device))
        self.layers = [
            Layer(
                qkv=random((model.heads + 2 * model.kv_heads) * model.head_size, model.width),
                out=random(model.width, model.width),
                gate_up=random(2 * model.hidden, model.width),
                down=random(model.width, model.hidden),
                keys=random(1, model.kv_heads, positions, model.head_size),
                values=random(1, model.kv_heads, positions, model.head_size),
            )
            for _ in range(model.layers)
        ]

    def norm(self, x: Array) -> Array:
        return functional.rms_norm(x, (self.model.width,), self.norm_weight, NORM_EPSILON)

    def attend(self, layer: Layer, x: Array, at: Array, cos: Array, sin: Array) -> Array:
        def rotate(heads: Array) -> Array:
            low, high = heads.chunk(2, -1)
            return torch.cat([low * cos - high * sin, high * cos + low * sin], -1)

        m, count = self.model, x.shape[0]
        qkv = functional.linear(x, layer.qkv).view(1, count, -1, m.head_size).transpose(1, 2)
        q, k, v = qkv.split([m.heads, m.kv_heads, m.kv_heads], 1)
        q, k = rotate(q), rotate(k)
        layer.keys[:, :, at], layer.values[:, :, at] = k, v
        if count > 1:
            y = functional.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
            return y.transpose(1, 2).reshape(count, m.width)
        scores = q.reshape(1, m.kv_heads, -1, m.head_size) @ layer.keys.mT * m.head_size**-0.5
        weights = scores.masked_fill(self.slots > at, -torch.inf).softmax(-1)
        return (weights @ layer.values).reshape(1, m.width)

    def step(self, tokens: Array, at: Array) -> tuple[Array, Array]:
        """The next token and its logits, after a whole prompt or one further token."""
        x = self.embedding[tokens]
        angles = at[:, None] * self.frequencies
        cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
        for layer in self.layers:
            x = x + functional.linear(self.attend(layer, self.norm(x), at, cos, sin), layer.out)
            gate, up = functional.linear(self.norm(x), layer.gate_up).chunk(2, -1)
            x = x + functional.linear(functional.silu(gate) * up, layer.down)
        logits = functional.linear(self.norm(x[-1:]), self.embedding)
        return logits.argmax(-1), logits


class Phase:
    """Prefill or decode, compiled and checked against the eager model."""

    def __init__(self, plan: Plan, model: Model, decode: bool) -> None:
        # Tuning also turns one-row products into reductions, which fuse with their neighbours.
        torch._inductor.config.coordinate_descent_tuning = decode
        end = PROMPT_TOKENS + plan.decode_tokens
        llama = Llama(model, end, plan.device)
        spans = [[i] for i in range(PROMPT_TOKENS, end)] if decode else [[*range(PROMPT_TOKENS)]]
        self.device = plan.device
        self.spans = [torch.tensor(span, device=plan.device) for span in spans]
        self.first_tokens = torch.arange(len(spans[0]), device=plan.device)
        self.token_count = sum(map(len, spans))
        self.step = torch.compile(llama.step, mode="reduce-overhead", dynamic=False, fullgraph=True)

        expected = llama.step(self.first_tokens, self.spans[0])[1].float()
        logits = self.step(self.first_tokens, self.spans[0])[1].float()
        error = float((logits - expected).norm() / expected.norm())
        if not error <= LOGIT_TOLERANCE:
            raise ValueError(f"wrong logits: relative error {error:.2g}")

    def run(self) -> None:
        tokens = self.first_tokens
        for at in self.spans:
            torch.compiler.cudagraph_mark_step_begin()
            tokens = self.step(tokens, at)[0].clone()  # the next replay overwrites the original
        synchronize(self.device)


class TorchLlama(Peer):
    phase: Phase | None = None

    def about(self) -> str:
        return version(self.plan.device)

    def compiled(self, task: str) -> Phase:
        if not self.phase:
            set_up(self.plan)
            name, phase = task.split(":")
            self.phase = Phase(self.plan, self.plan.models[name], decode=phase == "decode")
        return self.phase

    def prepare(self, task: str) -> None:
        for _ in range(3):  # a CUDA graph is warmed up, then recorded, then replayed
            self.compiled(task).run()

    def measure(self, task: str) -> Figures:
        phase = self.compiled(task)
        rate = tokens_per_second(phase.token_count, partial(elapsed, phase.run))
        return {f"{task.split(':')[1]}_tok_s": rate}
