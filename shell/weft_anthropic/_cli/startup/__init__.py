"""The folder that `run` puts on PYTHONPATH."""
