import json
import subprocess
from pathlib import Path

PROGRAM = Path(__file__).with_name("janitor")


class Janitor:
    def __init__(self, directory: Path) -> None:
        self.server = subprocess.Popen(
            [PROGRAM, directory], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.answer()

    def ask(self, request: str) -> list[str]:
        print(request, file=self.server.stdin, flush=True)
        return self.answer()

    def answer(self) -> list[str]:
        answer = json.loads(self.server.stdout.readline() or '{"error": "the janitor has ended"}')
        if "error" in answer:
            raise RuntimeError(answer["error"])
        return answer.get("names")

    def write(self, key: str) -> None:
        self.ask(f"record {key}")

    def keys(self) -> list[str]:
        return self.ask("names")

    def checkpoint(self) -> None:
        self.ask("sweep")

    def close(self) -> None:
        self.server.communicate()
