"""Linked files and a Definition give one table, with a row for each patient as of that patient's index date."""
