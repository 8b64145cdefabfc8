"""The parts of a batch: taking a lead list in, pricing it, queueing it and reading its progress."""
