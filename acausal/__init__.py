"""Physical modelling on CasADi: declare components, connect them, and run the model they make."""

import importlib
from typing import TYPE_CHECKING

from acausal.assembly.collector import collector_paused as _collector_paused

with _collector_paused():
    from acausal.errors import (
        AcausalError,
        DataError,
        ModelError,
        ModelWarning,
        OptimizationError,
        SimulationError,
    )
    from acausal.language.component import Component
    from acausal.language.declarations import Input, Mode, Option, Output, Parameter, Variable
    from acausal.language.expressions import Expression
    from acausal.language.operators import der, friction, no_event
    from acausal.language.ports import Flow, Port, Potential, RotationalPort, TranslationalPort
    from acausal.language.series import Series
    from acausal.language.statements import (
        Equations,
        lost,
        prefer,
        report,
        require,
        stop_when,
        stored,
        supplied,
        when,
    )
    from acausal.language.symbols import time
    from acausal.language.system import Part, System
    from acausal.language.table import Table
    from acausal.model import Model, assemble
    from acausal.result import Result
    from acausal.simulation.events import Event

# Studies, files and pictures load on first use, so that a plain run starts sooner.
_ON_FIRST_USE = {
    "analysis.control": ("ClosedLoop", "OptimalControl", "Phase", "PredictiveController", "Solution"),
    "analysis.explore": ("explore",),
    "analysis.fitting": ("Fit", "Run", "fit"),
    "analysis.linear": ("LinearModel", "OperatingPoint", "linearize", "steady_state"),
    "analysis.ranking": ("Ranking", "rank"),
    "analysis.sweeps": ("Sweep", "grid_cases", "random_cases", "sweep"),
    "saved": ("load_result",),
    "views.diagram": ("diagram",),
    "views.plots": ("overlay",),
}

if TYPE_CHECKING:
    from acausal.analysis.control import ClosedLoop, OptimalControl, Phase, PredictiveController, Solution
    from acausal.analysis.explore import explore
    from acausal.analysis.fitting import Fit, Run, fit
    from acausal.analysis.linear import LinearModel, OperatingPoint, linearize, steady_state
    from acausal.analysis.ranking import Ranking, rank
    from acausal.analysis.sweeps import Sweep, grid_cases, random_cases, sweep
    from acausal.saved import load_result
    from acausal.views.diagram import diagram
    from acausal.views.plots import overlay
else:

    def __getattr__(name: str) -> object:
        for module, names in _ON_FIRST_USE.items():
            if name in names:
                return getattr(importlib.import_module(f"acausal.{module}"), name)
        raise AttributeError(f"module 'acausal' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "AcausalError",
    "ClosedLoop",
    "Component",
    "DataError",
    "Equations",
    "Event",
    "Expression",
    "Fit",
    "Flow",
    "Input",
    "LinearModel",
    "Mode",
    "Model",
    "ModelError",
    "ModelWarning",
    "OperatingPoint",
    "OptimalControl",
    "OptimizationError",
    "Option",
    "Output",
    "Parameter",
    "Part",
    "Phase",
    "Port",
    "Potential",
    "PredictiveController",
    "Ranking",
    "Result",
    "RotationalPort",
    "Run",
    "Series",
    "SimulationError",
    "Solution",
    "Sweep",
    "System",
    "Table",
    "TranslationalPort",
    "Variable",
    "assemble",
    "der",
    "diagram",
    "explore",
    "fit",
    "friction",
    "grid_cases",
    "linearize",
    "load_result",
    "lost",
    "no_event",
    "overlay",
    "prefer",
    "random_cases",
    "rank",
    "report",
    "require",
    "steady_state",
    "stop_when",
    "stored",
    "supplied",
    "sweep",
    "time",
    "when",
]
