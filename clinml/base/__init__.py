"""What every layer needs: array types, errors, progress, findings and records."""
