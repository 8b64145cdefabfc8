"""Reading pages into passages, and checking what a draft claims against them."""
