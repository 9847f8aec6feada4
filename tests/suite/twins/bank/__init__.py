"""Calls that a second caller, a kill or a log can spoil. A comment names each check that one fails."""
