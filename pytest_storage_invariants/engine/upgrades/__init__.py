"""Stores that earlier releases filled: keeping them, and opening them with the present code."""
