"""Files, in both directions, against NumPy, PyTorch, the safetensors package and MLX."""

import gzip
import io
import json
import os
import pickle
import zipfile
from concurrent.futures import ThreadPoolExecutor

import ferrule.core as mx
import numpy as np
import pytest
import safetensors
import safetensors.numpy
from checks import DTYPES, assert_equal, layouts, run_isolated, sample

NUMPY_DTYPES = [name for name in DTYPES if name != "bfloat16"]
SHAPES = [(), (0,), (5,), (3, 0, 2), (2, 3, 4)]
NAMES = ["plain", "", "é層😀", "a/b.c", 'q"\\\n', "x.npy", " "]
SAVERS = [
    ("npy", mx.save),
    ("npz", lambda file, a: mx.savez(file, a=a)),
    ("npz", lambda file, a: mx.savez_compressed(file, a=a)),
    ("safetensors", lambda file, a: mx.save_safetensors(file, {"a": a})),
]
every_format = pytest.mark.parametrize(("kind", "save"), SAVERS)


def load_one(file, kind=None):
    loaded = mx.load(file, kind)
    return loaded["a"] if isinstance(loaded, dict) else loaded


def assert_identical(got, want):
    assert got.dtype == want.dtype
    np.testing.assert_array_equal(got, want, strict=True)


# ---- What others write ----


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("order", "CF")
def test_loads_what_numpy_writes(tmp_path, dtype, byte_order, order):
    stored = np.dtype(dtype).newbyteorder(byte_order)
    arrays = {str(s): np.array(sample(s, dtype)).astype(stored, order=order) for s in SHAPES}
    for i, values in enumerate(arrays.values()):
        with (tmp_path / "x.npy").open("wb") as file:
            np.lib.format.write_array(file, values, version=(1 + i % 3, 0))
        assert_equal(mx.load(tmp_path / "x.npy"), values, getattr(mx, dtype))
    for savez in np.savez, np.savez_compressed:
        savez(tmp_path / "x.npz", **arrays)
        loaded = mx.load(tmp_path / "x.npz")
        assert loaded.keys() == arrays.keys()
        for name, values in arrays.items():
            assert_equal(loaded[name], values, getattr(mx, dtype))


def test_unaligned_safetensors_and_null_metadata(tmp_path):
    header = {
        "__metadata__": None,
        "flags": {"dtype": "BOOL", "shape": [3], "data_offsets": [0, 3]},
        "wide": {"dtype": "F64", "shape": [2], "data_offsets": [3, 19]},
    }
    text = json.dumps(header).encode()
    data = b"\0\1\7" + np.array([0.1, -2]).tobytes()
    (tmp_path / "x").write_bytes(len(text).to_bytes(8, "little") + text + data)
    arrays, metadata = mx.load(tmp_path / "x", "safetensors", return_metadata=True)
    assert metadata == {}
    assert_equal(arrays["wide"], [0.1, -2], mx.float64)
    assert arrays["flags"].sum().item() == 2


def test_zip64_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    np.savez(tmp_path / "x.npz", a=np.arange(9), b=np.ones(3))
    assert b"PK\6\6" in (tmp_path / "x.npz").read_bytes()
    assert_equal(mx.load(tmp_path / "x.npz")["b"], np.ones(3))


# ---- What we write ----


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_numpy_loads_what_we_write(tmp_path, dtype):
    arrays = [a for shape in SHAPES for a in layouts(sample(shape, dtype))]
    for a in arrays:
        mx.save(tmp_path / "x", a)
        assert_identical(np.load(tmp_path / "x.npy"), np.array(a))
    for savez, method in (
        (mx.savez, zipfile.ZIP_STORED),
        (mx.savez_compressed, zipfile.ZIP_DEFLATED),
    ):
        savez(tmp_path / "x", *arrays)
        with np.load(tmp_path / "x.npz") as loaded:
            assert {member.compress_type for member in loaded.zip.infolist()} == {method}
            for i, a in enumerate(arrays):
                assert_identical(loaded[f"arr_{i}"], np.array(a))


def test_safetensors_with_pytorch(tmp_path):
    torch = pytest.importorskip("torch")
    from safetensors.torch import load_file, save_file

    path = tmp_path / "x.safetensors"
    ours = {f"{dtype} {shape}": sample(shape, dtype) for dtype in DTYPES for shape in SHAPES}
    mx.save_safetensors(path, ours)
    theirs = load_file(path)
    for name, a in ours.items():
        assert theirs[name].dtype == getattr(torch, name.split()[0].rstrip("_"))
        assert (theirs[name].shape, theirs[name].tolist()) == (a.shape, a.tolist())
    save_file({name: t.clone() for name, t in theirs.items()}, tmp_path / "y.safetensors")
    for name, a in mx.load(tmp_path / "y.safetensors").items():
        assert_equal(a, np.array(ours.pop(name)), getattr(mx, name.split()[0]))
    assert not ours


def test_with_mlx(tmp_path, mlx):
    path = str(tmp_path / "x")
    for dtype in "bfloat16", "float16", "bool_", "int64", "complex64":
        a = sample((3, 4), dtype)
        for kind, save in SAVERS:
            save(path, a)
            theirs = mlx.load(f"{path}.{kind}")
            if kind == "npy":
                mlx.save(f"{path}2", theirs.T)
            elif kind == "npz":
                mlx.savez_compressed(f"{path}2", a=theirs["a"].T)
            else:
                mlx.save_safetensors(f"{path}2", {"a": theirs["a"].T})
            assert_equal(load_one(f"{path}2.{kind}"), np.array(a).T, a.dtype)


def test_names_and_metadata(tmp_path):
    values = {name: np.full(2, i) for i, name in enumerate(NAMES)}
    arrays = {name: mx.array(v) for name, v in values.items()}
    metadata = {"format": "mlx", "ключ": "a\0😀", "": ""}
    path = tmp_path / "données.safetensors"

    mx.save_safetensors(path, arrays, metadata)
    with safetensors.safe_open(path, "np") as file:
        assert file.metadata() == metadata
    np.testing.assert_equal(safetensors.numpy.load_file(path), values)
    safetensors.numpy.save_file(values, path, metadata)
    loaded, found = mx.load(path, return_metadata=True)
    assert found == metadata
    np.testing.assert_equal({name: np.array(a) for name, a in loaded.items()}, values)

    path = path.with_suffix(".npz")
    mx.savez(path, **arrays)
    with np.load(path) as file:
        np.testing.assert_equal(dict(file), values)
    np.savez(path, **values)
    np.testing.assert_equal({name: np.array(a) for name, a in mx.load(path).items()}, values)


def test_no_arrays(tmp_path):
    mx.savez(tmp_path / "x")
    with np.load(tmp_path / "x.npz") as file:
        assert not file.files
    mx.save_safetensors(tmp_path / "x", {})
    assert safetensors.numpy.load_file(tmp_path / "x.safetensors") == {}
    assert mx.load(tmp_path / "x.npz") == mx.load(tmp_path / "x.safetensors") == {}


# ---- File objects ----


@every_format
def test_file_objects(tmp_path, kind, save):
    a, memory, path = sample((700, 500)).T, io.BytesIO(), tmp_path / f"x.{kind}"
    save(memory, a)
    save(path, a)
    assert memory.getvalue() == path.read_bytes()
    memory.seek(0)
    with path.open("rb") as file:
        loaded = [load_one(memory, kind), load_one(file)]
    for b in loaded:
        assert_equal(b, np.array(a))


def test_arrays_follow_one_another_in_a_stream(tmp_path):
    with gzip.open(tmp_path / "x", "wb") as file:
        for length in 2, 3:
            mx.save(file, mx.arange(length))
    with gzip.open(tmp_path / "x") as file:
        assert [mx.load(file, "npy").tolist() for _ in range(2)] == [[0, 1], [0, 1, 2]]


@every_format
def test_short_and_failing_writes(kind, save):
    class Small(io.BytesIO):
        def write(self, data):
            if self.tell() > 5000:
                raise OSError("no room")
            return super().write(data[:7])

    file = Small()
    save(file, sample(9))
    assert_equal(load_one(io.BytesIO(file.getvalue()), kind), np.array(sample(9)))
    with pytest.raises(OSError, match="no room"):
        save(Small(), sample(9000))


# ---- Laziness ----


@every_format
def test_saving_over_a_file_that_is_yet_to_be_read(tmp_path, kind, save):
    path, a = tmp_path / f"x.{kind}", sample((200, 300))
    save(path, a)
    first, second = load_one(path), load_one(path)
    save(path, first)
    assert_equal(load_one(path), np.array(a))
    save(path, -a)
    assert_equal(second, np.array(a))


@every_format
@pytest.mark.parametrize("size", [10, 300_000])
def test_a_change_in_place_is_an_error(tmp_path, kind, save, size):
    path, other = tmp_path / f"x.{kind}", io.BytesIO()
    save(other, sample(size, seed=1))
    save(path, sample(size))
    lazy = load_one(path)
    path.write_bytes(other.getvalue())
    with pytest.raises(RuntimeError, match="changed"):
        mx.eval(lazy)


def test_thousands_of_files(tmp_path):
    source = """
        import os, resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        path, loaded = os.environ["FILE"], []
        for i in range(2000):
            mx.save(path, mx.array(i))
            loaded.append(mx.load(path))
            os.remove(path)
        print([a.item() for a in loaded] == list(range(2000)))
    """
    assert run_isolated(source, FILE=str(tmp_path / "x.npy")) == "True"


def test_threads_share_an_archive(tmp_path):
    values = {str(i): np.arange(i, 20_000) for i in range(16)}
    np.savez_compressed(tmp_path / "x.npz", **values)

    def load_on_own_stream(_):
        with mx.stream(mx.new_stream(mx.cpu)):
            return mx.load(tmp_path / "x.npz")

    with ThreadPoolExecutor(4) as pool:
        for loaded in pool.map(load_on_own_stream, range(2)):
            read = dict(zip(loaded, pool.map(np.array, loaded.values()), strict=True))
            np.testing.assert_equal(read, values)


# ---- Refusals ----


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.array([{}, None]), "pickled"),
        (np.zeros(2, [("é層", "i4")]), "structured"),
        (np.array(["text"]), "strings"),
        (np.zeros(2, "datetime64[s]"), "dates"),
        (np.zeros(2, complex), "complex128"),
        (np.zeros((1,) * 17), "16 axes"),
    ],
)
@pytest.mark.filterwarnings("ignore:Stored array in format")
def test_unsupported_arrays(tmp_path, values, cause):
    np.save(tmp_path / "x.npy", values)
    np.savez(tmp_path / "x.npz", fine=np.ones(1), odd=values)
    with pytest.raises(ValueError, match=f"x.npy: .*{cause}"):
        mx.load(tmp_path / "x.npy")
    with pytest.raises(ValueError, match=f"x.npz: odd.npy: .*{cause}"):
        mx.load(tmp_path / "x.npz")


def test_pickles(tmp_path):
    for kind, _ in SAVERS:
        with pytest.raises(mx.LoadError, match="pickled"):
            mx.load(io.BytesIO(pickle.dumps(list(range(9)))), kind)
    torch = pytest.importorskip("torch")
    torch.save({"a": torch.ones(2)}, tmp_path / "x.npz")
    with pytest.raises(mx.LoadError, match=r"data\.pkl.*pickled"):
        mx.load(tmp_path / "x.npz")


@every_format
def test_truncated_files(tmp_path, kind, save):
    path = tmp_path / f"x.{kind}"
    save(path, sample(20))
    for size in reversed(range(path.stat().st_size)):
        os.truncate(path, size)
        with pytest.raises(RuntimeError, match="truncated"):
            mx.load(path)


@pytest.mark.parametrize("savez", [np.savez, np.savez_compressed])
def test_corrupted_npz_data(tmp_path, savez):
    path = tmp_path / "x.npz"
    savez(path, a=np.array(sample(20_000)))
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    lazy = mx.load(path)["a"]
    for _ in range(2):
        with pytest.raises(RuntimeError, match=r"x\.npz: damaged"):
            mx.eval(lazy)


def test_bad_arguments(tmp_path):
    a, path = mx.ones(2), tmp_path / "x"
    for error, words, call in [
        (RuntimeError, "No such file", lambda: mx.load(tmp_path / "x.npy")),
        (RuntimeError, "No such file", lambda: mx.save(path / "y", a)),
        (ValueError, "give the format", lambda: mx.load(path)),
        (ValueError, "give the format", lambda: mx.load(io.BytesIO())),
        (ValueError, "format txt", lambda: mx.load(tmp_path / "x.txt")),
        (ValueError, "no metadata", lambda: mx.load(path, "npy", True)),
        (ValueError, "binary file", lambda: mx.load(None)),
        (ValueError, "binary file", lambda: mx.save(io.StringIO(), a)),
        (ValueError, "null", lambda: mx.save(f"{path}\0", a)),
        (ValueError, "null", lambda: mx.savez(path, **{"a\0b": a})),
        (ValueError, "too long", lambda: mx.savez(path, **{"a" * 70_000: a})),
        (ValueError, "arr_0", lambda: mx.savez(path, a, arr_0=a)),
        (ValueError, "metadata", lambda: mx.save_safetensors(path, {"a": a}, {"k": 1})),
        (ValueError, "name", lambda: mx.save_safetensors(path, {1: a})),
        (TypeError, "dict", lambda: mx.save_safetensors(path, [a])),
        (TypeError, "arrays", lambda: mx.savez(path, a=[1])),
        (IndexError, "range", lambda: mx.save(path, a[mx.array([5])])),
    ]:
        with pytest.raises(error, match=words):
            call()
    assert not list(tmp_path.iterdir())
