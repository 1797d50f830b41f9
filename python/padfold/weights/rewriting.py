"""Rewrites a checkpoint from end to end: plan, shard, save."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from padfold.checkpoints.index import CONFIG, open_checkpoint
from padfold.checkpoints.quantised import quantisation_settings, quantised_tensors
from padfold.checkpoints.text import read_json_if_valid
from padfold.errors import ArgumentError, OptionError
from padfold.outputs import Progress, same_file
from padfold.units import parse_size
from padfold.weights.plan import Change, Plan
from padfold.weights.recipe import load_recipe
from padfold.weights.rule import Rule, apply_rules
from padfold.weights.saving import Pending, save
from padfold.weights.sharding import shard_output
from padfold.weights.stated_sizes import outdated_config


def rewrite(
    source: str | os.PathLike[str],
    output: str | os.PathLike[str] | None,
    rules: Sequence[Rule] | str | os.PathLike[str],
    *,
    max_shard_size: int | str | None = None,
    move_quantised: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
    warn: Callable[[str], object] | None = None,
) -> list[Change]:
    """Rewrite a checkpoint by `rules`, or by the recipe at that path, in bounded memory.

    `source` is a safetensors or `.irpa` file, the index of a sharded checkpoint, or a folder that
    holds one of these. With `output` None, nothing is written. `max_shard_size`, such as "5GB",
    cuts the output into new shards. `move_quantised` lets steps move the elements of quantised
    layers. `overwrite` lets it replace files that padfold did not write.
    `progress` gets the bytes done and their total, and `warn` each thing that the user should know.
    The result has an entry for each name that a rule matches or makes.
    """
    listed = load_recipe(rules) if isinstance(rules, str | os.PathLike) else rules
    if not isinstance(listed, Sequence) or not all(isinstance(rule, Rule) for rule in listed):
        raise ArgumentError(f"expected a list of Rule or the path of a recipe, not {rules!r}")
    limit = None if max_shard_size is None else parse_size(str(max_shard_size))
    if max_shard_size is not None and not limit:
        raise OptionError(
            f"the largest shard size is a size such as 5GB or 512MiB, not {max_shard_size!r}"
        )
    source = os.fspath(source)
    plan = plan_rules(source, listed, move_quantised=move_quantised)
    if output is not None:
        from_folder = os.path.isdir(source)
        sharding = shard_output(plan, os.fspath(output), limit, from_folder=from_folder)
        beside = None
        if from_folder and sharding.takes_folder and not same_file(source, output):
            from padfold.weights.side_files import side_files

            found = side_files(source, plan.checkpoint.names(), sharding.folder)
            beside = {name: Pending.copy(os.path.join(source, name)) for name in found.copied}
            plan.notes += found.notes()
        recipe = [os.fspath(rules)] if isinstance(rules, str | os.PathLike) else []
        save(plan, sharding, beside, progress, overwrite=overwrite, also_read=recipe)
    if warn:
        for note in plan.notes:
            warn(note)
    return plan.changes()


def plan_rules(source: str, rules: Sequence[Rule], *, move_quantised: bool = False) -> Plan:
    plan, quantised = Plan(open_checkpoint(source)), set[str]()
    if not move_quantised and any(step.moves_elements for rule in rules for step in rule.steps):
        config = read_json_if_valid(os.path.join(os.path.dirname(plan.checkpoint.path), CONFIG))
        quantised = quantised_tensors(plan.tensors, is_declared=any(quantisation_settings(config)))
    apply_rules(plan, rules, quantised)
    plan.notes += outdated_config(plan)
    return plan
