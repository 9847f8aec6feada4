"""Takes images of databases, puts them back, and writes them as SQL."""
