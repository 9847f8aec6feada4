"""One small application in several frameworks. A comment names each check that a function fails."""
