"""Observers: they start, report what the application does, and stop. They know nothing of the checks."""
