"""Listening tests: what people hear, and how their answers are collected."""
