"""The component library."""

from components.powertrain import *
from components.vehicle import *
