"""Sliders above a plot. ipywidgets and matplotlib load on first use."""

import base64
import io
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
lazy from matplotlib.figure import Figure

from acausal.errors import AcausalError, ModelError, near_matches
from acausal.views.markup import tag
from acausal.views.plots import Run, Units, curve, panel_size, plot_run, titled

_STEPS = 200


class Slider(NamedTuple):
    low: float
    high: float
    value: float
    unit: str


class Explorer:
    """What `explore` gives. `values` and `result` follow the sliders, and `explorer[path] = x` moves one.

    After a run that failed, `error` says why, and the plot and `result` are those of the last good run.
    """

    def __init__(
        self,
        simulate: Callable[[Mapping[str, float]], Run],
        sliders: Mapping[str, Slider],
        paths: Sequence[str],
        x: str,
        units: Units,
    ) -> None:
        try:
            import ipywidgets
        except ImportError:
            raise ImportError('explore() needs ipywidgets: pip install "acausal[explore]"') from None
        self._simulate, self._x, self._units = simulate, x, units
        self.sliders = {
            path: ipywidgets.FloatSlider(
                value,
                min=low,
                max=high,
                step=(high - low) / _STEPS,
                description=titled(path, unit).replace(r"\$", "$"),
                readout_format=".4g",
                style={"description_width": "240px"},
                layout={"width": "640px"},
            )
            for path, (low, high, value, unit) in sliders.items()
        }
        self.result, self.error = simulate(self.values), ""
        count = len({curve(self.result, path, units).unit for path in paths})
        self.figure = Figure(figsize=panel_size(count), layout="constrained")
        self.axes = self.figure.subplots(count, sharex=True)
        plot_run(self.result, paths, self.axes, x, units, False, None)
        self._lines = [line for panel in np.ravel(self.axes) for line in panel.get_lines()]
        for line in self._lines:
            line.axes.plot(*line.get_data(), color=line.get_color(), alpha=0.3, linewidth=1)
        self._image, self._message = ipywidgets.Image(value=self._drawn(), format="png"), ipywidgets.HTML()
        self._image.layout.max_width = f"{self.figure.bbox.width:.0f}px"
        self.figure.set_layout_engine("none")  # laying out again would take most of each redraw
        self.widget = ipywidgets.VBox([*self.sliders.values(), self._message, self._image])
        for slider in self.sliders.values():
            slider.observe(self._update, "value")

    @property
    def values(self) -> dict[str, float]:
        return {path: slider.value for path, slider in self.sliders.items()}

    def __setitem__(self, path: str, value: float) -> None:
        if path not in self.sliders:
            raise ModelError(f"There is no slider for {path!r}.{near_matches(path, self.sliders)}")
        slider = self.sliders[path]
        if not slider.min <= value <= slider.max:
            raise ModelError(
                f"The slider for {path} runs from {slider.min:g} to {slider.max:g}, not {value:g}."
            )
        slider.value = value

    def _update(self, _change: Any) -> None:
        try:
            self.result, self.error = self._simulate(self.values), ""
        except AcausalError as error:
            self.error = str(error)
        else:
            across = curve(self.result, self._x, self._units).values
            for line in self._lines:
                line.set_data(across, curve(self.result, line.get_gid(), self._units).values)
            for panel in np.ravel(self.axes):
                panel.relim()
                panel.autoscale_view()
            self._image.value = self._drawn()
        self._message.value = str(tag("pre", self.error, style="color:#c23b3b")) if self.error else ""

    def _drawn(self) -> bytes:
        stream = io.BytesIO()
        self.figure.savefig(stream, format="png", pil_kwargs={"compress_level": 3})
        return stream.getvalue()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """The widget, and its picture for viewers that have no kernel."""
        picture = base64.b64encode(self._image.value).decode()
        return {**self.widget._repr_mimebundle_(**options), "text/plain": repr(self), "image/png": picture}

    def __repr__(self) -> str:
        return f"<Explorer: {', '.join(f'{path} = {value:g}' for path, value in self.values.items())}>"
