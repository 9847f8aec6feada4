"""Observers: they report what the application does, and know nothing of the checks."""
