"""The daemon, its audio pipeline and its commands."""
