"""Files that the `safetensors` library writes. tests/lib has the damaged ones."""

import safetensors.torch
import torch
from bindings import DTYPES, Checkpoint


def test_every_dtype_and_odd_shapes(tmp_path):
    generator = torch.Generator().manual_seed(0)
    tensors, expected = {}, {}
    for name in DTYPES:
        dtype = getattr(torch, name)
        for shape in [[], [1], [0, 3], [3, 1, 7], [40_000]]:
            size = torch.Size(shape).numel() * dtype.itemsize
            raw = torch.randint(2 if name == "bool" else 256, [size], generator=generator).byte()
            key = f"{name}/é{shape}"
            tensors[key] = (
                raw.view(dtype).reshape(shape) if size else torch.empty(shape, dtype=dtype)
            )
            expected[key] = (name, shape, raw.numpy().tobytes())
    safetensors.torch.save_file(tensors, tmp_path / "all.safetensors", metadata={"a": "b"})
    found = Checkpoint(tmp_path / "all.safetensors").read_all()
    assert list(found) == sorted(expected)
    assert found == expected
