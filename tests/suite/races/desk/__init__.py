"""Races that are easy to miss, and their look-alikes. A comment names each check that one fails."""
