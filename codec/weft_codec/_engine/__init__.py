"""Runs the rules over a draft, for `encode`, `lint` and `repair`."""
