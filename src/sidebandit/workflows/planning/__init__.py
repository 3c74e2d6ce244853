"""From a sales file to its order sheet, or to its backtest."""
