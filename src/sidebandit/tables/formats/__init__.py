"""The formats in which tables come. A file is known by its content, not by its name."""
