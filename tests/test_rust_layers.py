"""The modules of the Rust core import each other in the order that `lib.rs` states."""

import re
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "rust/core/src"


def test_a_module_imports_only_those_before_it():
    head = (SOURCE / "lib.rs").read_text()
    order = re.findall(r"`(\w+)`", head)
    assert sorted(order) == re.findall(r"^pub mod (\w+);", head, re.M)
    for path in set(SOURCE.rglob("*.rs")) - {SOURCE / "lib.rs"}:
        module, text = path.relative_to(SOURCE).parts[0].removesuffix(".rs"), path.read_text()
        # A group, as in `crate::{a, b}`, counts as an unknown module.
        used = set(re.findall(r"\bcrate::(\w*)", text))
        assert used <= set(order[: order.index(module) + 1]), path
