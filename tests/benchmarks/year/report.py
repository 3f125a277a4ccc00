"""The months as a table and a plot, and the verdict on each target."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import mean

from tests.benchmarks.year.replay import Arm

# The active set has levelled off if its last quarter is within this of the quarter before.
_LEVEL = 0.1
_PANELS = {
    "repeated": "Repeated mistakes",
    "active": "Active memories",
    "core_tokens": "The core, in tokens",
    "recall": "Decisions in the top five (dotted: first)",
}
_COLOURS = {"on": "#0969da", "off": "#bc4c00"}


def table(arm: Arm) -> Iterator[str]:
    yield (
        "month tasks looked-up mistakes repeated after-report active  core recall  first in-core"
        "  CPU seconds"
    )
    for m in arm.months:
        spent = ", ".join(
            f"{part} {seconds:.1f}" for part, seconds in sorted(m.cpu_seconds.items())
        )
        yield (
            f"{m.name:5} {m.tasks:5} {m.looked_up:9} {m.mistakes:8} {m.repeated:8} "
            f"{m.repeated_after_report:12} {m.active:6} {m.core_tokens:5} {m.recall:6.0%} "
            f"{m.first:6.0%} {m.decisions_in_core:7.0%}  {spent}"
        )
    for name in ("suggestions", "answers", "retirements"):
        if counts := getattr(arm, name):
            yield f"{name}: " + "; ".join(f"{what} {n}" for what, n in counts.most_common())
    yield from (f"repeat on {account}" for account in arm.repeats)
    yield from (f"overtaken in {account}" for account in arm.overtaken)


def targets(arm: Arm) -> Iterator[tuple[str, bool, str]]:
    """Each with whether it is met, and the figure. A run under six months shows no trend."""
    months = arm.months
    yield "no repeat after a reported failure", not arm.repeats, f"{len(arm.repeats)} repeats"
    if len(months) >= 6:
        before, last = (mean(m.active for m in some) for some in (months[-6:-3], months[-3:]))
        figure = f"{last:.0f} in the last quarter, {before:.0f} in the one before"
        yield "the active set levels off", last <= before * (1 + _LEVEL), figure
    for name, where in (("recall", "the top five"), ("first", "first place")):
        shares = [getattr(month, name) for month in months]
        figure = f"{shares[0]:.0%} at first, {min(shares):.0%} at worst, {shares[-1]:.0%} at last"
        yield f"no fall in recall, in {where}", min(shares) >= shares[0], figure
    unexplained = sum(n for cause, n in arm.retirements.items() if "UNEXPLAINED" in cause)
    figure = f"{unexplained} of {arm.retirements.total()} unexplained"
    yield "`why` names the rule behind every retirement", not unexplained, figure


def plot(arms: Mapping[str, Arm], path: Path) -> None:
    import matplotlib as mpl
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "year", "font.size": 9}):
        figure = Figure(figsize=(8, 4.6), layout="constrained")
        for axes, (name, title) in zip(figure.subplots(2, 2).flat, _PANELS.items(), strict=True):
            for label, arm in arms.items():
                look = {"color": _COLOURS[label], "clip_on": False}
                axes.plot([getattr(m, name) for m in arm.months], label=f"loop {label}", **look)
                if name == "recall":
                    axes.plot([month.first for month in arm.months], ":", **look)
                axes.set_xticks(range(len(arm.months)), [month.name[0] for month in arm.months])
            axes.set_title(title, loc="left")
            axes.set_ylim(0, 1 if name == "recall" else None)
            axes.yaxis.set_major_locator(MaxNLocator(5, integer=name != "recall"))
            axes.spines[["top", "right"]].set_visible(False)
            if name == "recall":
                axes.yaxis.set_major_formatter(PercentFormatter(1))
        figure.axes[1].legend(frameon=False)
        figure.savefig(path, metadata={"Date": None})
