"""From components to a DAE, one pass per file."""
