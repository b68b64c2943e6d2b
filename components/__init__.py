"""The component library."""

from components import rotational as rotational
from components import signals as signals
from components import translational as translational
from components.powertrain import *
from components.vehicle import *
