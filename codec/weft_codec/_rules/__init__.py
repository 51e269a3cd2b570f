"""What the API rejects, and what is done about it. `order.py` lists every check."""
