"""From past rounds to the best level or action, for the command line and for Python."""
