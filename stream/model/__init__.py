"""The plain values that all other parts pass around."""
