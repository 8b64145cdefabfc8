"""Running turns durably, on DBOS."""
