"""Runs the package under Crossplane's own programs. docs/install.md says how to start it."""
