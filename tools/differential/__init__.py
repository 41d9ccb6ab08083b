"""Compares our evaluator with the official one."""
