"""Offline experiments: traces, replay, comparison, and denoiser selection."""
