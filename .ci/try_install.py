"""Installs padfold into a new environment outside the checkout, and runs the main job there.

usage: try_install.py WHEEL | SDIST | git+file:///PATH
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
CHECK = """
import numpy as np, padfold
original, folded = padfold.load("tiny_block.mlir"), padfold.load("folded.mlir")
assert len(folded.walk("linalg.transpose")) < len(original.walk("linalg.transpose"))
(result,) = padfold.run(folded, np.load("tiny_block.in0.npy"))
np.testing.assert_allclose(result, np.load("tiny_block.ref.npy"), atol=1e-4)
"""


def main(package: str) -> None:
    source = package if "://" in package else Path(package).resolve()
    with tempfile.TemporaryDirectory() as folder:
        for example in EXAMPLES.glob("tiny_block.*"):
            shutil.copy(example, folder)
        venv.create(Path(folder, "env"), with_pip=True)
        scripts = Path(folder, "env", "Scripts" if os.name == "nt" else "bin")
        for program, *arguments in (
            ["pip", "install", "--quiet", source],
            ["python", "-m", "padfold", "--version"],
            shlex.split("padfold opt tiny_block.mlir --fold-constants --verify -o folded.mlir"),
            ["python", "-c", CHECK],
        ):
            subprocess.run([scripts / program, *arguments], cwd=folder, check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
