"""Choosing a model and calling it."""
