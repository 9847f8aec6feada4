"""One module for each engine: its rival, and what can be seen of it from outside."""
