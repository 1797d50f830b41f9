"""The `python` and `sh` blocks of each page run, in order, and each `diff` block is true.

A `diff` block starts with a comment that holds the flags, and shows what they make of a program.
`make docs` checks the links.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import parse_passes
from support.mlir import reprinted

import padfold

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.M | re.S)
DIFF = re.compile(r"^```diff\n  // (--.*?)\n(.*?)^```", re.M | re.S)


def read(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(read(p))], ids=lambda p: p.name)
def test_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    # One interpreter runs the page, so that a block can use the names of those before it.
    script = "import subprocess\n" + "\n".join(
        code if kind == "python" else f"subprocess.run(['bash', '-ec', {code!r}], check=True)"
        for kind, code in BLOCK.findall(read(page))
    )
    (tmp_path / "page.py").write_text(script, encoding="utf-8")
    environment = os.environ | {"PATH": path}
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, env=environment)
    assert done.returncode == 0


DIFFS = [found for page in PAGES for found in DIFF.findall(read(page))]


@pytest.mark.parametrize(("flags", "diff"), DIFFS, ids=[flags for flags, _ in DIFFS])
def test_before_becomes_after(flags, diff):
    before, after = (
        "\n".join(line[1:] for line in diff.splitlines() if not line.startswith(other))
        for other in "+-"
    )
    module, words = padfold.parse(before), shlex.split(flags)
    passes = parse_passes(words)
    padfold.rewrite(module, passes, verify="strict", reorder_sums="--reorder-sums" in words)
    assert reprinted(before) != reprinted(str(module)) == reprinted(after)


def test_each_pass_has_a_before_and_after():
    shown = {type(step).__name__ for flags, _ in DIFFS for step in parse_passes(shlex.split(flags))}
    assert shown == set(padfold.passes.__all__) - {"Pass"}
    assert len(DIFFS) == sum(read(page).count("```diff") for page in PAGES)
