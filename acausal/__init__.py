"""Physical modelling on CasADi: declare components, connect them, and run the model they make."""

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
lazy from acausal.analysis.control import ClosedLoop, OptimalControl, Phase, PredictiveController, Solution
lazy from acausal.analysis.explore import explore
lazy from acausal.analysis.fitting import Fit, Run, fit
lazy from acausal.analysis.linear import LinearModel, OperatingPoint, linearize, steady_state
lazy from acausal.analysis.ranking import Ranking, rank
lazy from acausal.analysis.sweeps import Sweep, grid_cases, random_cases, sweep
lazy from acausal.saved import load_result
lazy from acausal.views.diagram import diagram
lazy from acausal.views.plots import overlay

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
