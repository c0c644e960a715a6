"""Fitted steps as plain data: typed records of JSON values and arrays, each with the formula that evaluates it.

A record's class name and field names are part of the file format. ``clinml.methods.converters`` makes the records.
"""

from clinml.methods.plain import blend, classifiers, hazards, networks, printed, transformers, trees

__all__ = [
    "blend",
    "classifiers",
    "hazards",
    "networks",
    "printed",
    "transformers",
    "trees",
]  # importing them registers every kind of step
