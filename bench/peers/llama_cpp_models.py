"""The models in llama.cpp, through the C interface of the native build in llama-cpp-python."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import llama_cpp as llama
import numpy as np

from bench.checkpoints import gguf_file
from bench.peers.base import Peer
from bench.plan import PROMPT_TOKENS, Figures
from bench.timing import elapsed, tokens_per_second


class LlamaCpp(Peer):
    def about(self) -> str:
        features = llama.llama_print_system_info().decode().replace(" = 1 |", "").strip()
        return f"from llama-cpp-python {llama.__version__}, {features}"

    def prepare(self, task: str) -> None:
        gguf_file(self.plan.models[task])

    def measure(self, task: str) -> Figures:
        """The better of the two attention kernels, for each phase."""
        logging.getLogger("llama-cpp-python").setLevel(logging.CRITICAL)
        llama.llama_backend_init()
        model = self.plan.models[task]
        path = gguf_file(model)
        with ExitStack() as cleanup:
            weights = llama.llama_model_load_from_file(
                bytes(path), llama.llama_model_default_params()
            )
            if not weights:
                raise OSError(f"llama.cpp cannot load {path}")
            cleanup.callback(llama.llama_model_free, weights)
            runs = []
            for flash_attention in (False, True):
                context = self.new_context(weights, flash_attention)
                cleanup.callback(llama.llama_free, context)
                runs.append(self.time_phases(context, model.vocabulary))
        return {key: max(run[key] for run in runs) for key in runs[0]}

    def new_context(self, weights: Any, flash_attention: bool) -> Any:
        options = llama.llama_context_default_params()
        options.n_ctx = PROMPT_TOKENS + self.plan.decode_tokens
        options.n_threads = options.n_threads_batch = self.plan.cores
        options.flash_attn_type = int(flash_attention)
        context = llama.llama_init_from_model(weights, options)
        if not context:
            raise MemoryError("llama.cpp cannot make a context")
        return context

    def time_phases(self, context: Any, vocabulary: int) -> Figures:
        def step(tokens: Sequence[int]) -> int:
            buffer = (llama.llama_token * len(tokens))(*tokens)
            if llama.llama_decode(context, llama.llama_batch_get_one(buffer, len(tokens))):
                raise RuntimeError("llama_decode failed")
            logits = np.ctypeslib.as_array(llama.llama_get_logits_ith(context, -1), (vocabulary,))
            token = int(logits.argmax())
            if not np.isfinite(logits[token]):
                raise ValueError("the logits are not finite")
            return token

        def generate() -> None:
            token = 0
            for _ in range(self.plan.decode_tokens):
                token = step([token])

        def keep_positions(count: int) -> None:
            llama.llama_memory_seq_rm(llama.llama_get_memory(context), 0, count, -1)

        def prefill() -> float:
            keep_positions(0)
            return elapsed(lambda: step(range(PROMPT_TOKENS)))

        def decode() -> float:
            keep_positions(PROMPT_TOKENS)
            return elapsed(generate)

        return {
            "prefill_tok_s": tokens_per_second(PROMPT_TOKENS, prefill),
            "decode_tok_s": tokens_per_second(self.plan.decode_tokens, decode),
        }
