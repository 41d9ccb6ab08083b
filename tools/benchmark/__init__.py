"""Measures the function beside its peers, in one run."""
