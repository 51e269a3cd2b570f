"""What the API accepts and how it is spelled, stated once."""
