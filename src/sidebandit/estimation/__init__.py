"""From readings to means, errors and intervals. `contract.py` says what an estimator is; `catalog.py` lists them."""
