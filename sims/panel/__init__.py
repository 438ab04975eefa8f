"""Simulated listening tests: how well each method judges a panel whose truth is known."""
