"""diskcache, which keeps a directory and chooses its own settings."""

from pathlib import Path

from diskcache import Cache


class Default:
    def __init__(self, directory: Path) -> None:
        self.cache = Cache(directory)

    def write(self, key: str) -> None:
        self.cache.set(key, "value")

    def write_many(self, keys: list[str]) -> None:
        with self.cache.transact():
            for key in keys:
                self.cache.set(key, "value")

    def keys(self) -> list[str]:
        return list(self.cache)

    def close(self) -> None:
        self.cache.close()

    def background(self, hold) -> None:
        """Refresh one entry from a slow origin."""
        with self.cache:
            hold("origin")
            self.cache.set("front page", "value")

    def cycle(self) -> None:
        self.cache.set("passing through", "value")
        self.cache.delete("passing through")

    @staticmethod
    def discover(directory: Path) -> list[Path]:
        return list(directory.glob("*.db"))
