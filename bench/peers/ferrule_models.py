"""The models in Ferrule, through `ferrule bench`."""

import json
import subprocess

from bench.checkpoints import safetensors_folder
from bench.peers.base import Peer
from bench.plan import PROMPT_TOKENS, Figures, ferrule_environment


class Ferrule(Peer):
    def about(self) -> str:
        return ""  # ferrule_bench says it

    def prepare(self, task: str) -> None:
        safetensors_folder(self.plan.models[task])

    def measure(self, task: str) -> Figures:
        command = [str(self.plan.build / "ferrule"), "bench", "--json"]
        command += ["--model", str(safetensors_folder(self.plan.models[task]))]
        command += ["--prompt-tokens", str(PROMPT_TOKENS)]
        command += ["--max-tokens", str(self.plan.decode_tokens)]
        environment = ferrule_environment(self.plan.build, self.plan.device)
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        if result.returncode:
            raise RuntimeError(result.stderr.strip() or f"exit status {result.returncode}")
        report = json.loads(result.stdout)
        peak = report["peak_rss_bytes" if self.plan.device == "cpu" else "peak_buffer_bytes"]
        return {
            "prefill_tok_s": report["prefill_tok_s"],
            "decode_tok_s": report["decode_tok_s"],
            "kernels": report["kernels_per_token"],
            "weight_bytes": report["weight_bytes"],
            "memory_ratio": peak / (report["weight_bytes"] + report["cache_bytes"]),
        }
