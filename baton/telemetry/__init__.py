"""Traces and JSON logs, both made from the one log once it is committed."""
