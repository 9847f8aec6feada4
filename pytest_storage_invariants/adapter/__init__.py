"""Checks a store through an adapter: a small class of the team's that the scripts drive."""
