"""Code that runs in the subject's process and in the SQLite rival's.

Every check pays for these imports, so they stay small, and none of them imports an engine into a subject.
"""
