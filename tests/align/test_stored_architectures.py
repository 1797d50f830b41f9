"""Architecture files that were written for the last release, before shapes had arrows."""

from pathlib import Path

import numpy as np
import pytest
from align.forward import assert_same_model
from align.tiny_models import read_model, stored, write_model
from support.checkpoints import contents

from padfold.align import align
from padfold.cli.align import main

FILES = sorted(Path(__file__).with_name("release_0_1").iterdir())


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_a_file_gives_what_the_shipped_architecture_gives(tmp_path, file):
    answer = stored(file.stem)
    command = [str(write_model(tmp_path / "in", answer)), *answer["flags"].split(), "-o"]
    main([*command, str(tmp_path / "own"), "--architecture", str(file)])
    main([*command, str(tmp_path / "shipped")])
    assert contents(tmp_path / "own") == contents(tmp_path / "shipped")
    assert_same_model(tmp_path / "own", answer["logits"])


@pytest.mark.parametrize(
    ("old", "new"),
    [("down_proj", "value"), ("down_proj", "w3"), ("o_proj", "mix"), ("k_proj", "a")],
)
def test_layers_whose_names_say_nothing_or_mislead_still_get_zeros(tmp_path, old, new):
    def renamed(folder, old, new):
        config, tensors = read_model(folder)
        tensors = {name.replace(f".{old}.", f".{new}."): t for name, t in tensors.items()}
        return write_model(folder, {"config": config, "shapes": {}}, tensors)

    answer, own, out = stored("mistral"), tmp_path / "own.toml", tmp_path / "out"
    text = (FILES[0].parent / "mistral.toml").read_text().replace("{k,v}_proj", "{k_proj,v_proj}")
    own.write_text(text.replace(old, new))
    source = renamed(write_model(tmp_path / "in", answer), old, new)
    (note,) = align(source, out, tensor_parallel=8, architecture=own).notes
    assert f"{new}.weight is its input" in note
    assert_same_model(renamed(out, new, old), answer["logits"])
    made = "mlp.up_proj" if old == "down_proj" else "self_attn.q_proj"
    assert not np.any(read_model(out)[1][f"model.layers.0.{made}.weight"], 1).all()
