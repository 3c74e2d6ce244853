"""Answers in words, tables and charts, and the page that shows them."""
