"""Checks the rules against a server: `python -m tests.live --help`. docs/contributing.md says when."""
