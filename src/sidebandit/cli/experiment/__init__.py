"""`sidebandit experiment`: a live decision loop on a database."""
