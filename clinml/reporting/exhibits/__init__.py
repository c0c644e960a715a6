"""Every table and figure, by subject."""
