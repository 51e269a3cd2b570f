"""Each rule as `lint`, `repair` and `encode` see it together, on bodies like those of bug reports."""
