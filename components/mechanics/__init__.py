"""Laws that rotation and translation share. Users take the parts from `rotational` and `translational`."""
