"""Just enough of the C API, through ctypes, to compare it with Python's libraries."""

import ctypes as c
import os
import subprocess
from functools import cache
from pathlib import Path

import numpy as np

BUILD = Path(os.environ.get("FERRULE_BUILD", Path(__file__).parents[2] / "build")).resolve()
NO_TOKEN = 2**32 - 1
DTYPES = (  # noqa: SIM905
    "bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 "
    "float16 bfloat16 float32 float64 complex64"
).split()


class FerruleError(Exception):
    pass


class Ints(c.Structure):
    _fields_ = (("data", c.POINTER(c.c_int64)), ("count", c.c_int))


class Text(c.Structure):
    _fields_ = (("data", c.c_void_p), ("length", c.c_size_t))


class Tokens(c.Structure):
    _fields_ = (("ids", c.POINTER(c.c_uint32)), ("count", c.c_size_t), ("capacity", c.c_size_t))


class EncodeOptions(c.Structure):
    _fields_ = (("bare", c.c_bool), ("plain_text", c.c_bool))


class Message(c.Structure):
    _fields_ = (("role", c.c_char_p), ("content", c.c_char_p))


class GenerateOptions(c.Structure):
    _fields_ = (("max_tokens", c.c_int64), ("temperature", c.c_double), ("seed", c.c_uint64))


class Pointer(c.c_void_p):
    """A handle, which ctypes passes back at its full width."""


@cache
def library():
    return c.CDLL(str(BUILD / "libferrule_llm.so"))


def call(name, result, *arguments):
    function = library()[f"fr_{name}"]
    function.restype = result
    return function(*arguments)


def last_error():
    return FerruleError(call("last_error", c.c_char_p).decode(errors="replace"))


def check(name, *arguments):
    if call(name, c.c_int, *arguments) != 0:
        raise last_error()


def create(name, *arguments):
    handle = call(name, Pointer, *arguments)
    if not handle:
        raise last_error()
    return handle


def collect_tokens(name, *arguments):
    tokens = Tokens()
    try:
        check(name, *arguments, c.byref(tokens))
        return tokens.ids[: tokens.count]
    finally:
        call("tokens_free", None, c.byref(tokens))


def take_array(array):
    """The dtype, shape and bytes of an array, which is released."""
    try:
        size = call("nbytes", c.c_size_t, array)
        data = c.create_string_buffer(size)
        check("read", array, data, c.c_size_t(size))
        shape = call("shape", Ints, array)
        return DTYPES[call("dtype_of", c.c_int, array)], shape.data[: shape.count], data.raw
    finally:
        call("release", None, array)


class Owner:
    """Frees its handle with the C function that `free` names."""

    handle = None

    def __del__(self):
        if self.handle:
            call(self.free, None, self.handle)


class Checkpoint(Owner):
    free = "checkpoint_close"

    def __init__(self, path):
        self.handle = create("checkpoint_open", bytes(path))

    def read_all(self):
        count = call("checkpoint_count", c.c_size_t, self.handle)
        names = [
            call("checkpoint_name", c.c_char_p, self.handle, c.c_size_t(i)) for i in range(count)
        ]
        return {n.decode(): take_array(create("checkpoint_get", self.handle, n)) for n in names}


class Tokenizer(Owner):
    free = "tokenizer_free"

    def __init__(self, folder):
        self.handle = create("tokenizer_load", bytes(folder))

    def encode(self, text, bare=False, plain_text=False):
        data = text if isinstance(text, bytes) else text.encode()
        view = Text(c.cast(data, c.c_void_p), len(data))
        options = EncodeOptions(bare, plain_text)
        return collect_tokens("tokenizer_encode", self.handle, view, options)

    def stream(self, ids, skip_special=False):
        """The text of each token, and then that of the end. Each must be whole UTF-8."""
        decoder = create("decoder_new", self.handle, c.c_bool(skip_special))
        pieces = []
        for token in [*ids, NO_TOKEN]:
            text = call("decoder_push", Text, decoder, c.c_uint32(token))
            pieces.append(c.string_at(text.data, text.length).decode())
        call("decoder_free", None, decoder)
        return pieces

    def decode(self, ids, skip_special=False):
        return "".join(self.stream(ids, skip_special))


class Chat(Owner):
    free = "chat_free"

    def __init__(self, folder):
        self.tokenizer = Tokenizer(folder)
        self.handle = Pointer()
        check("chat_load", bytes(folder), self.tokenizer.handle, c.byref(self.handle))

    def encode(self, messages):
        items = [Message(m["role"].encode(), m["content"].encode()) for m in messages]
        array = (Message * len(items))(*items)
        return collect_tokens("chat_encode", self.handle, array, c.c_size_t(len(items)))


class Model(Owner):
    free = "model_free"

    def __init__(self, folder):
        self.handle = create("model_load", bytes(folder))

    def logits(self, pieces):
        """Feeds lists of tokens to one sequence, and gives the logits after each."""
        sequence = create("sequence_new", self.handle, c.c_int64(0))
        rows = []
        try:
            for piece in pieces:
                shape = Ints((c.c_int64 * 1)(len(piece)), 1)
                data = (c.c_uint32 * len(piece))(*piece)
                tokens = create("from_data", data, shape, DTYPES.index("uint32"))
                logits = create("sequence_feed", sequence, tokens)
                call("release", None, tokens)
                rows.append(np.frombuffer(take_array(logits)[2], np.float32))
        finally:
            call("sequence_free", None, sequence)
        return np.stack(rows)

    def generate(self, prompt, max_tokens, temperature=0.0, seed=0):
        ids = (c.c_uint32 * len(prompt))(*prompt)
        options = GenerateOptions(max_tokens, temperature, seed)
        generator = create("generator_new", self.handle, ids, c.c_size_t(len(prompt)), options)
        tokens, token = [], c.c_uint32()
        try:
            while True:
                check("generator_next", generator, c.byref(token))
                if token.value == NO_TOKEN:
                    return tokens
                tokens.append(token.value)
        finally:
            call("generator_free", None, generator)


def ferrule(*arguments, **environment):
    """Runs the program, with further environment variables."""
    return subprocess.run(
        [BUILD / "ferrule", *map(str, arguments)],
        env=os.environ | {name: str(value) for name, value in environment.items()},
        capture_output=True,
        encoding="utf-8",
        check=False,
        timeout=900,
    )
