"""Whole jobs, such as from a file to an answer, that the front ends share."""
