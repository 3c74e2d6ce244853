"""Successes that come late, where silence counts as 0 once a window has passed."""
