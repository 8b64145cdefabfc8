"""Versions, policy and decisions: everything between a written text and its release."""
