"""Turning an approved version into a message, and sending it once."""
