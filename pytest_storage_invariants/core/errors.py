"""The one exception that reaches users as a message rather than a traceback."""


class BadInput(Exception):
    """A file, flag or marker that cannot be used. Each line of the text names a place, a cause and a fix."""
