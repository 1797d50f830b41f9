"""Checkpoints for tests, made and read without padfold, and the command as a user runs it."""

import json
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import safetensors
from safetensors.numpy import save_file

PADFOLD = [str(Path(sys.executable).with_name("padfold"))]
INDEX = "model.safetensors.index.json"


def command(*args, status=0, **options):
    done = subprocess.run(
        [*PADFOLD, *map(str, args)], capture_output=True, text=True, timeout=120, **options
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def start(*args):
    """A background job of a shell ignores Ctrl-C, so the child gets the signal back."""
    restore = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    words = [*PADFOLD, *map(str, args)]
    return subprocess.Popen(words, stderr=subprocess.PIPE, text=True, preexec_fn=restore)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def write_raw(path, tensors):
    """`tensors` maps each name to its dtype, shape and bytes."""
    header, offset = {}, 0
    for name, (dtype, shape, data) in tensors.items():
        header[name] = {
            "dtype": dtype,
            "shape": shape,
            "data_offsets": [offset, offset + len(data)],
        }
        offset += len(data)
    return write_header(path, json.dumps(header), b"".join(data for *_, data in tensors.values()))


def write_header(path, header, data=b""):
    path.write_bytes(len(header.encode()).to_bytes(8, "little") + header.encode() + data)
    return path


def read_raw(path):
    tensors = safetensors.deserialize(path.read_bytes())
    return {name: (t["dtype"], t["shape"], bytes(t["data"])) for name, t in tensors}


def write_sharded(folder, *shards):
    folder.mkdir(parents=True)
    places, arrays = {}, [array for shard in shards for array in shard.values()]
    for number, shard in enumerate(shards, 1):
        save_file(shard, folder / f"model-{number}.safetensors", {"format": "pt"})
        places |= dict.fromkeys(shard, f"model-{number}.safetensors")
    totals = {
        "total_size": sum(array.nbytes for array in arrays),
        "total_parameters": sum(array.size for array in arrays),
    }
    (folder / INDEX).write_text(json.dumps({"metadata": totals, "weight_map": places}))
    return folder / INDEX


def contents(folder, *, records=False):
    """Every file below a folder, hidden ones too. padfold's records are there only if asked for."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    kept = (path for path in files if records or not path.match(".padfold/*.json"))
    return {str(path.relative_to(folder)): path.read_bytes() for path in kept}
