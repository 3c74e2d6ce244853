"""Means that move: estimators that learn how fast to forget, and the test of whether a history needs one."""
