"""The kinds of subject, and the sessions in which the harness calls them."""
