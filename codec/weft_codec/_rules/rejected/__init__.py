"""The fixes that no rule foresees. `repair` makes one only after a rejection has called for it."""
