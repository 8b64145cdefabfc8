"""Signed webhooks. A notification is a row, committed with what it tells of and then sent at least once."""
