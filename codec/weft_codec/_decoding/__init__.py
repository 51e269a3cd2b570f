"""From what the API answered to events, a finish or an error."""
