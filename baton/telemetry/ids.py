"""Trace and span ids that any process can work out, so that a decision days later finds its turn."""

import hashlib


def trace_id(turn: str) -> str:
    return _digest(turn)[:32]


def span_id(step: str) -> str:
    return _digest(step)[:16]


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
