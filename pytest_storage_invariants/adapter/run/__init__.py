"""Runs checks side by side with their controls, and shows progress."""
