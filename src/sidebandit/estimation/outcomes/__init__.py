"""The distribution of a scenario's outcome, learnt from rounds that cut it off. Every level's mean follows from it."""
