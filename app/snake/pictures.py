"""Pictures of the snake's runs and searches."""

import io
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter
from scipy.ndimage import uniform_filter1d

from undula.metrics import POSITION, POWER
from undula.runs.record import Run

_SMOOTHING_S = 0.125  # two frames, which hides the ripple of the servos' updates
_LINES = ("-", "--", "-")  # the first two runs should lie on top of each other


def demo_picture(runs: Mapping[str, Run], costs: Sequence[float], sidewinding_cost: float | None) -> bytes:
    """Return a PNG of each run's path and power, and of the learning curve."""
    figure = Figure(figsize=(13, 4.2), layout="constrained")
    path, power, curve = figure.subplots(1, 3)
    for (name, recorded), line in zip(runs.items(), _LINES, strict=False):
        _draw_path(path, recorded, name, line)
        _draw_power(power, recorded, line)
    path.set(title="Path", xlabel="ahead (m)", ylabel="to the left (m)")
    path.set_aspect("equal", adjustable="datalim")
    path.legend()
    power.set(title="Electrical power", xlabel="time (s)", ylabel="power (W)", ylim=(0, None))
    _draw_learning_curve(curve, costs, sidewinding_cost)
    for axes in figure.axes:
        axes.grid(alpha=0.3)
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=110)
    return png.getvalue()


def _draw_path(axes: Axes, recorded: Run, label: str, line: str) -> None:
    position = recorded.streams[POSITION.name]
    axes.plot(position["x_m"], position["y_m"], line, label=label, marker="o", markevery=[-1])


def _draw_power(axes: Axes, recorded: Run, line: str) -> None:
    power = recorded.streams[POWER.name]
    samples = max(1, round(_SMOOTHING_S / np.median(np.diff(power.times))))
    playing = power.times >= 0
    axes.plot(power.times[playing], uniform_filter1d(power["electrical_w"], samples)[playing], line)


def _draw_learning_curve(axes: Axes, costs: Sequence[float], sidewinding_cost: float | None) -> None:
    tried = np.arange(1, len(costs) + 1)
    best = np.minimum.accumulate(costs)
    axes.semilogy(tried, costs, ".", color="0.7", markersize=1.5, label="each gait")
    axes.semilogy(tried, best, drawstyle="steps-post", label="best so far")
    if sidewinding_cost is not None:
        axes.axhline(sidewinding_cost, color="C2", label="sidewinding")
    axes.set(title="Learning", xlabel="gaits tried", ylabel="electrical specific resistance")
    axes.set_ylim(0.7 * best[-1], 300 * best[-1])
    axes.yaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.legend(loc="upper right", markerscale=4)
