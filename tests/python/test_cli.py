"""The `ferrule` program on small local models."""

import json
import re

import pytest
from bindings import Chat, Model, Tokenizer, ferrule
from samples import edit_json
from test_chat import CHATML


def generate(folder, *options):
    result = ferrule("generate", "--model", folder, "--prompt", "the fox 你好", *options)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def completion(folder, prompt, count):
    text = Tokenizer(folder).decode(Model(folder).generate(prompt, count), skip_special=True)
    return re.sub("\r\n?", "\n", text + "\n")  # as subprocess reads it


def test_chat_format_unless_raw(tiny):
    folder = tiny()
    plain = completion(folder, Tokenizer(folder).encode("the fox 你好"), 9)
    assert generate(folder, "--max-tokens", 9) == plain

    (folder / "chat_template.jinja").write_text(CHATML)
    messages = [{"role": "system", "content": "Hi"}, {"role": "user", "content": "the fox 你好"}]
    reply = completion(folder, Chat(folder).encode(messages), 9)
    assert generate(folder, "--max-tokens", 9, "--system", "Hi") == reply
    assert generate(folder, "--max-tokens", 9, "--raw") == plain

    (folder / "chat_template.jinja").write_text("{{ messages }}")
    assert "--raw" in ferrule("generate", "--model", folder, "--prompt", "x").stderr
    assert generate(folder, "--max-tokens", 9, "--raw") == plain


def test_stop_tokens(tiny):
    folder = tiny()
    prompt = Tokenizer(folder).encode("the fox 你好")
    tokens = Model(folder).generate(prompt, 8)
    edit_json(folder / "config.json", {"eos_token_id": tokens[2]})
    assert generate(folder) == completion(folder, prompt, tokens.index(tokens[2]))
    edit_json(folder / "generation_config.json", {"eos_token_id": [2010, tokens[7]]})
    assert generate(folder) == completion(folder, prompt, tokens.index(tokens[7]))


def test_seeds(tiny):
    folder, sampled = tiny(), ["--max-tokens", 20, "--temp", 1]
    first, again, other = (generate(folder, *sampled, "--seed", seed) for seed in (1, 1, 2))
    assert first == again != other
    assert generate(folder, *sampled) != generate(folder, *sampled)


def test_a_full_context_is_reported(tiny):
    folder = tiny()
    edit_json(folder / "config.json", {"max_position_embeddings": 16})
    result = ferrule("generate", "--model", folder, "--prompt", "1234")
    assert result.stdout == completion(folder, Tokenizer(folder).encode("1234"), 13)
    assert "context of 16 is full" in result.stderr
    result = ferrule("generate", "--model", folder, "--prompt", "7" * 17)
    assert result.returncode == 1
    assert "17 tokens do not fit the model's context of 16" in result.stderr


def test_bench_needs_no_tokenizer(tiny):
    folder = tiny()
    (folder / "tokenizer.json").unlink()
    options = ["bench", "--model", folder, "--prompt-tokens", 40, "--max-tokens", 20]
    report = json.loads(ferrule(*options, "--json").stdout)
    assert report["prefill_tok_s"] > 0 < report["decode_tok_s"]
    assert report["weight_bytes"] == pytest.approx(
        (folder / "model.safetensors").stat().st_size, rel=0.01
    )
    assert report["cache_bytes"] == 2 * 2 * (2 * 64 * 16) * 4
    assert report["peak_buffer_bytes"] >= report["weight_bytes"] + report["cache_bytes"]
    assert report["decode_kernels_compiled"] == 0
    assert [line.split()[0] for line in ferrule(*options).stdout.splitlines()] == list(report)


def test_info():
    result = ferrule("info", FERRULE_DEVICE="cpu")
    assert result.returncode == 0
    for line in ["cpu +.*GiB", "cuda +.+", "opencl +.+", "default +cpu"]:
        assert re.search(f"^{line}$", result.stdout, re.MULTILINE)


@pytest.mark.parametrize("command", [["info"], ["generate", "--prompt", "x", "--model", "."]])
def test_a_missing_device_is_named(command):
    result = ferrule(*command, FERRULE_DEVICE="abacus")
    assert result.returncode == 1
    assert "abacus" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("", 2, "usage: ferrule"),
        ("train", 2, "unknown command 'train'"),
        ("generate", 2, "generate needs --prompt"),
        ("generate --prompt", 2, "--prompt needs a value"),
        ("generate --prompt a b", 2, "unexpected argument 'b'"),
        ("generate --prompt a --json", 2, "generate has no option --json"),
        ("generate --prompt a --nope", 2, "generate has no option --nope"),
        ("generate --prompt a --temp -1", 2, "--temp needs a number"),
        ("generate --prompt a --temp nan", 2, "--temp needs a number"),
        ("generate --prompt a --max-tokens 1e3", 2, "--max-tokens needs an integer"),
        ("bench --prompt-tokens 0", 2, "--prompt-tokens needs an integer"),
        ("bench --model ./nowhere", 1, "neither a folder nor a Hugging Face name"),
        ("bench --model {}/config.json", 1, "is a file"),
        ("bench --model {}/..", 1, "config.json: No such file"),
        ("bench --model {} --prompt-tokens 2000 --max-tokens 49", 1, "context of 2048"),
        ("generate --model {} --prompt=", 1, "the prompt is empty"),
        ("generate --model {} --prompt a --system b", 1, "needs a model with a chat format"),
    ],
)
def test_mistakes_are_named(tiny, arguments, status, message):
    folder = tiny()
    result = ferrule(*(word.format(folder) for word in arguments.split()))
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr
