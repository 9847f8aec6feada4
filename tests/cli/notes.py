from pathlib import Path

SOURCE = Path(__file__).with_name("notes_app.py").read_text()
ADAPTER = "notes.py:NotesAdapter"
SILENT = "checkpoint.never_silently_noops"
