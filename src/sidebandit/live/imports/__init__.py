"""Tables of past rounds into an experiment, so that no round counts twice."""
