"""Properties of the bytes that the real SDK sends. Start with `test_promises.py`."""
