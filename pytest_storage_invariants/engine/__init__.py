"""Judges a source through its own tests: records them once, chooses statements, tries each, and confirms."""
