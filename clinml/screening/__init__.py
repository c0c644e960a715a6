"""A finished model, and its use on one patient, on many, and at another hospital."""
