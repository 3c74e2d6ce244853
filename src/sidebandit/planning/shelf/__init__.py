"""Stock that keeps or is ordered ahead: what is on the shelf, and how much more to order."""
