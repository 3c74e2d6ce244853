"""Grids of simulations, on threads or on Dask."""
