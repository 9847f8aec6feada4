"""Code that runs in the harness's child processes.

    harness -> keeper -> nursery (has imported the adapter) -> subject, subject, ...
                  `----> SQLite rival

Every check pays for these imports, so they stay small, and none of them imports an engine into a subject.
"""
