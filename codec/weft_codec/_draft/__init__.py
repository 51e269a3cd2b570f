"""A request taken apart for the rules, whether it came as values or as a body."""
