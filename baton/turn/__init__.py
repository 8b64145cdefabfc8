"""A turn: its request, the state of its work, its journal and its outcome."""
