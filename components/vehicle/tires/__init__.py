"""Tires, and the reader of their property files."""
