"""The words and figures of order sheets and backtests."""
