"""The everyday units of vehicle figures, in SI."""

KMH = 1 / 3.6
MPH = 0.44704
MILE = 1609.344
HORSEPOWER = 745.69987158227
WH = 3600.0
KWH = 3.6e6
GALLON = 3.785411784e-3
