"""A sample whose marked functions fail the checks that they name."""
