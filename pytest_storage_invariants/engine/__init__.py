"""A subject with no adapter: the team's source, driven by its own tests, with a fault at each write."""
