"""The dashboard, for `streamlit run app.py` in a checkout."""

from clinml.ui.navigation import navigate

navigate()
