"""Reading lead lists."""
