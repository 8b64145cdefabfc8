"""The same tasks under each control, measured."""
