"""Parks the window job of server.py, by being the peer that the job posts to."""

import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

SERVER = Path(__file__).with_name("server.py")


class Windows:
    def __init__(self, directory):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.server = subprocess.Popen([sys.executable, SERVER], **pipes)

    def ask(self, request):
        print(request, file=self.server.stdin, flush=True)
        if not (answer := self.server.stdout.readline()):
            raise RuntimeError("the server has ended")
        return answer.split()

    def write(self, key):
        self.ask(f"add {key}")

    def keys(self):
        return self.ask("list all")

    def close(self):
        self.server.communicate()

    def background(self, hold):
        class SlowPeer(BaseHTTPRequestHandler):
            def do_POST(self):
                self.rfile.read(int(self.headers["Content-Length"]))
                hold("publish")
                self.send_response(204)
                self.end_headers()

        with HTTPServer(("127.0.0.1", 0), SlowPeer) as peer:
            self.ask(f"window http://127.0.0.1:{peer.server_port}/")
            peer.handle_request()
