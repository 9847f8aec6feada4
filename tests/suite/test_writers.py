"""Which functions the syntax shows to write. No test of the sample project is run."""

import re

from pytest_storage_invariants.engine.source_index import SourceIndex
from pytest_storage_invariants.runners.source_files import SourceFiles

from .files import project

FILES = {
    "src/shop/__init__.py": "from .store import put as store_one",
    "src/shop/store.py": """
        CLEAR = "DELETE FROM notes"
        def put(db): db.execute("INSERT INTO notes VALUES (1)")  # writes
        def clear(db): db.execute(CLEAR)  # writes
        def read(db):
            "Delete from notes is not done here."
            return db.execute("SELECT 1")
        class Base:
            def save(self, note): put(self.db)  # writes
        class NoteRepository(Base):
            def get(self, key): self.save(key)  # writes
            def save(self, note): super().save(note)  # writes
            def purge_drafts(self): clear(self.db)  # writes
        def open_notes() -> "NoteRepository": ...
        shared = NoteRepository()
    """,
    "src/shop/service.py": """
        import asyncio, requests
        import shop.store
        from shop import store_one
        from . import store as storage
        from .store import NoteRepository, open_notes, shared
        def by_package(db): store_one(db)  # writes
        def by_module(db): shop.store.put(db)  # writes
        def by_alias(db): storage.clear(db)  # writes
        def twice_removed(db): by_alias(db)  # writes
        def recurses(db): recurses(db), twice_removed(db)  # writes
        async def on_a_thread(db): await asyncio.to_thread(storage.put, db)  # writes
        def by_annotation(notes: NoteRepository | None): notes.get(1)  # writes
        def by_factory(): open_notes().save(1)  # writes
        def by_global(): shared.save(1)  # writes
        def by_holder(request): request.app.repo.save(1)  # writes
        def by_rare_name(anything): anything.purge_drafts()  # writes
        class Service:
            def __init__(self, notes: NoteRepository): self.notes = notes
            def add(self): self.notes.save(1)  # writes
        def reads(db): storage.read(db)
        def common_names(options, image): options.get("a"), image.save("a.png"), requests.get("b")
        def shadows(store_one): store_one()
        if __name__ == "__main__":
            by_alias(None)
    """,
    "src/shop/orm.py": """
        from django.db import models
        from sqlalchemy import delete
        from PIL import Image
        class Note(models.Model): ...
        def creates(): Note.objects.create(text="a")  # writes
        def updates(): Note.objects.filter(text="a").update(text="b")  # writes
        def saves(note): note.save(update_fields=["text"])  # writes
        def adds(session, note): session.add(note)  # writes
        def deletes(db): db.execute(delete(Note))  # writes
        def look_alikes(form, seen, options):
            form.save(commit=False), seen.add(1), options.update(a=1), Image.Image().save()
            return Note.objects.filter(text="a").get()
    """,
    "seed.py": "from shop.store import put\nput(None)",
    "e2e_test_notes.py": "def test_it(note): note.save()",
}


def test_writers_and_their_callers_are_found_and_look_alikes_are_not(tmp_path):
    writers = SourceIndex(SourceFiles([], str(project(tmp_path, **FILES)), [])).writers([])
    marked = [
        (path, name) for path, text in FILES.items() for name in re.findall(r"def (\w+).*# writes", text)
    ]
    found = [re.fullmatch(r"(.*):(?:.*\.)?(.*)", writer.site).groups() for writer in writers]
    assert sorted(found) == sorted([*marked, ("seed.py", "<module>")])
    assert {writer.site for writer in writers if writer.is_unwatched} == {
        "seed.py:<module>",
        "src/shop/store.py:put",
        "src/shop/service.py:by_alias",
    }
