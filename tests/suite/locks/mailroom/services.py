import subprocess
import time
import urllib.request

import httpx


def deliver(text):
    return _post(text)


def _post(text):
    return urllib.request.urlopen("http://mail.invalid", text.encode())


def page_size():
    return 10


def with_retries(work):
    try:
        return work()
    except OSError:
        time.sleep(1)
        return work()


def convert():
    subprocess.run(["true"], check=True)


class Translator:
    def __init__(self):
        self.http = httpx.Client()

    def translate(self, text):
        return self.http.post("http://words.invalid", content=text).text

    def language(self):
        return "en"
