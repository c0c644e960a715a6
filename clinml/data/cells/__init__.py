"""Cells that mean more than they say: codes for missing values, pairs of numbers, grades and diagnosis codes."""
