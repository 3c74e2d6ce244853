"""From users' tables of sales and of the future to checked rows."""
