"""The `weft-anthropic` command. Only `demo` and `serve` import the SDK."""
