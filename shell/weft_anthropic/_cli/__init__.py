"""The `weft-anthropic` command. Only `demo` imports the SDK."""
