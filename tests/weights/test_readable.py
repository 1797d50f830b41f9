"""Whatever padfold writes as safetensors, the safetensors package reads."""

import json
import tempfile
from math import prod
from pathlib import Path

import safetensors
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support.checkpoints import write_header

from padfold import weights
from padfold.checkpoints.dtypes import DTYPES
from padfold.errors import Error

# JSON can spell half of a surrogate pair, so texts include them.
TEXTS = st.text(st.sampled_from('ab."\\\0\né😀\ud800'), max_size=3) | st.just("__metadata__")
VALUES = st.recursive(
    TEXTS | st.none() | st.booleans() | st.integers() | st.floats(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXTS, inner, max_size=2),
    max_leaves=3,
)
SHAPES = st.lists(st.sampled_from([0, 1, 2, 3, 4, 4]), max_size=3) | st.just([2**40, 2**40, 0])
FORMS = st.tuples(st.sampled_from([*DTYPES, *["F4", "F6_E2M3"] * 4]), SHAPES).filter(
    lambda form: prod(form[1]) * DTYPES[form[0]].bits % 8 == 0
)
STEPS = st.sampled_from(
    [
        weights.Transpose([1, 0]),
        weights.Reshape([-1, 1]),
        weights.Reshape([-1]),
        weights.Pad([0], [2], axis=0),
        weights.PadToMultiple([3], "mean", -1),
        weights.Slice([slice(1)], -1),
        weights.Pack([1], [0]),
        weights.Split(["{0}.a", "{0}.b"], axis=-1),
        weights.Unstack("{0}.{i}", -1),
        weights.Stack("{0}", -1),
        weights.Rename("{0}\udc80"),
        weights.Rename("__metadata__"),
        weights.Drop(),
    ]
)


def write(path, tensors, metadata):
    header, end = {"__metadata__": metadata}, 0
    for name, (dtype, shape) in tensors.items():
        start, end = end, end + prod(shape) * DTYPES[dtype].bits // 8
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [start, end]}
    return write_header(path, json.dumps(header), bytes(end))


@settings(max_examples=5 * settings().max_examples)
@given(
    tensors=st.dictionaries(TEXTS, FORMS, max_size=2),
    metadata=st.dictionaries(TEXTS, VALUES, max_size=2) | VALUES,
    steps=st.lists(STEPS, max_size=2),
    limit=st.sampled_from([None, 4]),
)
@example({"w": ("U8", [2])}, {"step": 1, "sizes": [0.5, None]}, [], None)
@example({"w": ("F4", [2, 2])}, None, [weights.Reshape([-1, 1])], None)
def test_an_output_is_readable_or_refused(tensors, metadata, steps, limit):
    with tempfile.TemporaryDirectory() as work:
        source, out = write(Path(work, "in.safetensors"), tensors, metadata), Path(work, "out")
        rules = [weights.Rule("*", steps, optional=True)]
        try:
            changes = weights.rewrite(source, f"{out}/", rules, max_shard_size=limit)
        except Error:
            assert not out.exists()
            return
        files = (path.read_bytes() for path in out.glob("*.safetensors"))
        found = {name: tensor for file in files for name, tensor in safetensors.deserialize(file)}
    planned = {c.name: list(c.new_shape) for c in changes if c.new_shape is not None}
    assert {name: tensor["shape"] for name, tensor in found.items()} == planned
    # PyTorch's type holds two of these elements, and the package halves the last extent for it.
    assert all(t["shape"][-1] % 2 == 0 for t in found.values() if t["dtype"] == "F4")


def test_metadata_that_is_not_text_becomes_its_json(tmp_path):
    source = write(tmp_path / "in", {}, {"step": 1, "sizes": [0.5, None], "name": "é"})
    weights.rewrite(source, tmp_path / "out", [])
    with safetensors.safe_open(tmp_path / "out", "numpy") as file:
        assert file.metadata() == {"step": "1", "sizes": "[0.5, null]", "name": "é"}
