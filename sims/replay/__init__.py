"""Strategies replayed on a trace: what an answer costs, whether it is right, and the report."""
