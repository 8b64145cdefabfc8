"""The agents: one file each, with its prompt beside it."""
