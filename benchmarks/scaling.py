"""How the time and memory of a fold grow from 30 MB to 3 GB, on one thread and on two."""

from pathlib import Path

from constants import Model, Result, fold
from measure import heading, row

THREADS = (("env", "PADFOLD_THREADS=1"), ("env", "PADFOLD_THREADS=2"))


def run(work: Path, chart: Path | None) -> None:
    heading("File", "1 thread", "2 threads", "`cp`", "`mlir-opt`")
    results = []
    for count in (1, 10, 100):
        result = fold(Model(count, (1937, 1935), (15, 17)), work, THREADS, 3)
        row(f"{result.megabytes:.0f} MB", *result.ours, result.copy, result.peer)
        results.append(result)
    if chart:
        draw(results, chart)


def draw(results: list[Result], chart: Path) -> None:
    from matplotlib import pyplot

    lines = {
        "mlir-opt": [result.peer for result in results],
        "padfold, 1 thread": [result.ours[0] for result in results],
        "padfold, 2 threads": [result.ours[1] for result in results],
        "cp": [result.copy for result in results],
    }
    sizes = [result.megabytes for result in results]
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "padfold"})
    figure, panels = pyplot.subplots(1, 2, figsize=(8, 3.2), layout="constrained")
    for field, (panel, unit) in enumerate(zip(panels, ("seconds", "peak MiB"), strict=True)):
        for colour, (name, points) in enumerate(lines.items()):
            values = [point[field] for point in points if point and point[field]]
            if values:
                panel.loglog(sizes, values, "o-", label=name, color=f"C{colour}")
        panel.set(xlabel="file size in MB", ylabel=unit)
        panel.set_xticks(sizes, [f"{size:.0f}" for size in sizes])
        panel.minorticks_off()
        panel.yaxis.set_major_formatter("{x:g}")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.savefig(chart, metadata={"Date": None, "Creator": None})
