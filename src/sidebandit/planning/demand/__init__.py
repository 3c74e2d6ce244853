"""The demand model: dynamic regressions on counts, for all series at once.

    demand ~ a count with mean μ and variance φ μ (1 + κ μ),    log μ = x · θ + recurring effect + pooled correction

`model.py` has the steps in order, and `constants.py` the numbers that were chosen on data.
"""
