"""Mail coming in: reading it, matching it to ours, and what follows from it."""
