"""Prints padfold's dependencies, each pinned to the oldest version that it allows."""

import tomllib
from pathlib import Path

pyproject = Path(__file__).resolve().parent.parent / "pyproject.toml"
for dependency in tomllib.loads(pyproject.read_text(encoding="utf-8"))["project"]["dependencies"]:
    print(dependency.replace(">=", "=="))
