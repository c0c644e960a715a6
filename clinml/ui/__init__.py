"""The dashboard: its state, background jobs and shared widgets."""
