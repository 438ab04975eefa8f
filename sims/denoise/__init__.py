"""Learns a convex mix of denoisers on clean × noise pairs, and bounds its error on new audio."""
