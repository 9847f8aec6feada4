from shop import cache


def test_rename(tmp_path):
    db = cache.connect(tmp_path / "shop.db")
    cache.put(db, "a")
    cache.rename(db, "a", "b")
    db.close()
