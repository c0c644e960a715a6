"""From a file to a Table, and from a Table to a Cohort."""
