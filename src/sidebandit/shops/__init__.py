"""A shop that remembers: a planner and its log."""
