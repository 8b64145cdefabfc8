"""Translators between a protocol and the desk. No rules live here."""
