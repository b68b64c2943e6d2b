"""Ready vehicles, drive cycles, studies and the command line."""

from systems.coastdown import *
from systems.control import *
from systems.driving import *
from systems.logs import *
