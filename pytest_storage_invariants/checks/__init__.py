"""A file for each built-in check: its text, its fixes, and its logic for a source. `catalog` finds them."""
