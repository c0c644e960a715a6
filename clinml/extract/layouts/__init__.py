"""Layouts that are known by their files and columns, so that a definition can be drafted."""
