"""From a sales sheet to the next days' orders, and what they would have saved."""
