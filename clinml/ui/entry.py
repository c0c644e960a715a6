"""The script that the `clinml` command runs. With no pages/ folder beside it, deep links reach the navigation."""

from clinml.ui.navigation import navigate

navigate()
