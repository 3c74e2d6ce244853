"""From rounds to beliefs: evidence, its intervals, and the rule for stopping."""
