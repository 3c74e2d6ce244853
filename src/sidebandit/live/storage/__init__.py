"""An experiment's log in a database: the connection, the schema and its migrations."""
