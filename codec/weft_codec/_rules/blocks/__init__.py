"""Rules about one block."""
