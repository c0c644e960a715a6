"""Everything that a user can change, each under its own name. None of it calls Streamlit."""
