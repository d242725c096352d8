"""Downloads, from a mock hub on the loopback interface."""

import http.server
import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from bindings import ferrule
from samples import edit_json, random_model

COMMIT = "0123456789abcdef" * 2 + "01234567"
WEIGHTS = "model.safetensors"


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, code, headers=None, body=b""):
        self.send_response(code)
        for name, value in (headers or {}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        hub = self.server
        name, revision, file = re.fullmatch(r"/(.+)/resolve/(\w+)/(.+)", self.path).groups()
        hub.requests.append((revision, file, self.headers["Authorization"]))
        fault = hub.faults.get(file)
        if isinstance(fault, int):
            return self.reply(fault)
        if isinstance(fault, http.server.HTTPServer):
            return self.reply(302, {"Location": fault.url + self.path})
        if name != hub.name or not (hub.folder / file).is_file():
            return self.reply(404)

        data = (hub.folder / file).read_bytes()
        code, headers, body = 200, {"X-Repo-Commit": COMMIT}, data
        if self.headers["Range"] and fault == "cut, but resumable":
            start = int(re.fullmatch(r"bytes=(\d+)-", self.headers["Range"])[1])
            code, body = 206, data[start:]
            headers["Content-Range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
        if fault == "a web page":
            body = b"<html>Please sign in to this network.</html>"
        if fault != "cut, with no length":
            headers["Content-Length"] = len(body)
        if fault and fault.startswith("cut"):
            body = body[: len(data) * 2 // 5]
        return self.reply(code, headers, body)


@contextmanager
def serve(folder):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.name, server.folder, server.faults, server.requests = "acme/tiny", folder, {}, []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def hub(tiny, tmp_path):
    with serve(tiny()) as server:
        server.cache = tmp_path / "not" / "yet"
        server.installed = server.cache / "models" / "acme--tiny"
        yield server


def generate(hub, model="acme/tiny", token=""):
    return ferrule(
        *("generate", "--prompt", "the", "--max-tokens", 4),
        *(["--model", model] if model else []),
        FERRULE_DEVICE="cpu",
        FERRULE_CACHE_DIR=hub.cache,
        HF_ENDPOINT=hub.url,
        HF_TOKEN=token,
        no_proxy="127.0.0.1",
    )


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def assert_installed(hub, result):
    assert result.returncode == 0, result.stderr
    assert contents(hub.installed) == contents(hub.folder)


def assert_refused(hub, result, message):
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr
    assert [path for path in hub.cache.glob("models/*") if path.is_dir()] == []


def test_downloads_once_from_one_commit(hub):
    first = generate(hub)
    assert_installed(hub, first)
    assert first.stdout == generate(hub, hub.folder).stdout
    assert re.findall(rf"{WEIGHTS}: (\d+)%", first.stderr)[-1] == "100"
    assert hub.requests[0] == ("main", "config.json", None)
    assert {revision for revision, *_ in hub.requests[1:]} == {COMMIT}
    hub.requests.clear()
    again = generate(hub)
    assert (again.stdout, again.stderr, hub.requests) == (first.stdout, "", [])


def test_shards(hub):
    (hub.folder / WEIGHTS).unlink()
    random_model("llama").save_pretrained(hub.folder, max_shard_size="500KB")
    assert_installed(hub, generate(hub))
    assert len(hub.requests) == len(set(hub.requests))


@pytest.mark.parametrize(
    ("file", "fault", "message"),
    [
        (WEIGHTS, "cut", "the transfer broke off"),
        (WEIGHTS, "cut, with no length", "truncated"),
        (WEIGHTS, "a web page", "looks like a web page"),
        (WEIGHTS, 500, "500"),
        (WEIGHTS, 404, "no safetensors weights"),
        ("tokenizer.json", "cut, with no length", "not valid JSON"),
        ("chat_template.jinja", 503, "503"),
        ("config.json", 401, "HF_TOKEN"),
        ("config.json", 404, "the hub has no acme/tiny"),
    ],
)
def test_a_broken_download_leaves_nothing(hub, file, fault, message):
    hub.faults[file] = fault
    assert_refused(hub, generate(hub), message)
    hub.faults.clear()
    assert_installed(hub, generate(hub))


def test_resumes(hub):
    hub.faults[WEIGHTS] = "cut, but resumable"
    assert_installed(hub, generate(hub))
    assert [file for _, file, _ in hub.requests].count(WEIGHTS) == 3


def test_a_killed_download_is_not_trusted(hub):
    leftovers = shutil.copytree(hub.folder, hub.installed.with_suffix(".partial"))
    (leftovers / "chat_template.jinja").write_text("{{ stale")
    assert_installed(hub, generate(hub))


def test_processes_share_one_download(hub):
    with ThreadPoolExecutor() as pool:
        for result in pool.map(generate, [hub] * 4):
            assert_installed(hub, result)
    assert len(hub.requests) == len(set(hub.requests))


def test_the_token_goes_to_the_hub_alone(hub):
    with serve(hub.folder) as storage:
        hub.faults[WEIGHTS] = storage
        assert_installed(hub, generate(hub, token="made-up"))
    assert {authorization for *_, authorization in hub.requests} == {"Bearer made-up"}
    assert storage.requests == [(COMMIT, WEIGHTS, None)]


def test_an_unsupported_model_is_refused_before_its_weights(hub):
    edit_json(hub.folder / "config.json", {"model_type": "mamba"})
    assert_refused(hub, generate(hub), "mamba")
    assert len(hub.requests) == 1


def test_shards_stay_in_their_folder(hub):
    (hub.folder / WEIGHTS).unlink()
    (hub.folder / f"{WEIGHTS}.index.json").write_text('{"weight_map": {"w": "../w.safetensors"}}')
    assert_refused(hub, generate(hub), "not a plain file name")


@pytest.mark.parametrize("name", ["a/b/c", "../a", "a/..", "a--b/c", "a b", "a/b?c"])
def test_bad_names_are_not_asked_for(hub, name):
    assert_refused(hub, generate(hub, name), "neither a folder nor a Hugging Face name")
    assert hub.requests == []


def test_the_default_falls_back_to_gpt2(hub):
    hub.name = "openai-community/gpt2"
    result = generate(hub, None)
    assert result.stdout == generate(hub, hub.folder).stdout
    assert re.search(r"(?s)SmolLM2.*404.*Using openai-community/gpt2", result.stderr)
