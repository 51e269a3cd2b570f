"""What the API accepts, stated once. The repairs and `lint` both read it."""
