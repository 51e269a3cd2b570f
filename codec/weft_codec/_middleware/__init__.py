"""All of the `Repair` middleware that needs no IO."""
