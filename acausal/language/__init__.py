"""What users write: components, ports, declarations, operators and data."""
