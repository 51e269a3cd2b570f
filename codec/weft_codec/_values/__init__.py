"""The values that callers build and receive, and their stored and wire forms."""
