"""The `python` and `sh` blocks of each page run, in order, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.M | re.S)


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```", "", read(page), flags=re.M | re.S)
    for file, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-").lower() for h in headings]
