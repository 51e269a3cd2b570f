"""Rules about the settings, the tools, and the request as a whole."""
