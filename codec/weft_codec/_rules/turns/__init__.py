"""Rules about one exchange, given what was carried from those before it."""
