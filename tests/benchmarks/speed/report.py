"""The figures as Markdown tables, and as a plot of cost against size."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from tests.benchmarks.speed.calls import FLOOR, OURS, Calls, Table
from tests.benchmarks.speed.timing import Row


def _markdown(lines: Sequence[Sequence[str]]) -> str:
    ruled = [lines[0], ["---"] * len(lines[0]), *lines[1:]]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in ruled)


def _panels(calls: Calls) -> dict[str, Table]:
    return {
        "A question": calls.questions,
        "A long prompt": calls.prompts,
        "A write with nothing close": calls.lone_writes,
        "A judged write": calls.writes,
    }


def _systems(table: Table) -> list[str]:
    return list(dict.fromkeys(name for name, size in table if size))


def targets(rows: Iterable[Row]) -> str:
    verdicts = {True: "met", False: "**missed**", None: ""}
    lines = [(row.measure, row.figure, row.target, verdicts[row.is_met]) for row in rows]
    return _markdown([("Measure", "Figure", "Target", ""), *lines])


def by_size(calls: Calls) -> str:
    lines = [["Median (p95), in ms", "", *(f"{size:,}" for size in calls.sizes)]]
    for title, table in _panels(calls).items():
        for at, name in enumerate(_systems(table)):
            times = (table.get((name, size)) for size in calls.sizes)
            cells = (f"{t.median:,.1f} ({t.p95:,.1f})" if t else "" for t in times)
            lines.append(["" if at else title, name, *cells])
    return _markdown(lines)


def plot(calls: Calls, file: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 3.8), layout="constrained")
    panels = figure.subplots(1, 4, sharey=True)
    for axes, (title, table) in zip(panels, _panels(calls).items(), strict=True):
        for name in _systems(table):
            sizes = [size for size in calls.sizes if (name, size) in table]
            costs = [table[name, size].median for size in sizes]
            axes.plot(sizes, costs, "o-", label=name, linewidth=2.8 if name == OURS else 1.2)
        if FLOOR in table:
            axes.axhline(table[FLOOR].median, color="gray", linestyle=":", label="embedding alone")
        axes.set(title=title, xscale="log", yscale="log", xlabel="memories")
        axes.set_xticks(calls.sizes, [f"{size:,}" for size in calls.sizes])
        axes.yaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
        axes.grid(alpha=0.25)
    panels[0].set_ylabel("median time, in ms")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "cost"}):
        figure.savefig(file, metadata={"Date": None})
