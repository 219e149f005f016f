"""Commands that serve HTTP, and requests to them."""

import http.client
import re
import signal
import subprocess
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

from support import command


@contextmanager
def serving(*words, **options):
    """Yields the address that the command prints. Ctrl+C must end it cleanly."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command(*words), **pipes, **options) as process:
        try:
            printed = re.search(r"http://\S+", process.stdout.readline())
            assert printed, process.stderr.read()
            yield printed[0]
        finally:
            process.send_signal(signal.SIGINT)
            try:
                log = process.communicate(timeout=30)[1]
            finally:
                process.kill()
    assert process.returncode == 0 and "Traceback" not in log, log


def fetch(url, body=None, method=None, **headers):
    """The status, headers and body. Underscores in a header's name stand for hyphens."""
    parts = urlsplit(url)
    headers = {"Content_Type": "application/json", **headers}
    with closing(http.client.HTTPConnection(parts.netloc, timeout=60)) as connection:
        spelled = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request(method or ("GET" if body is None else "POST"), parts.path, body, spelled)
        response = connection.getresponse()
        return response.status, response.headers, response.read()


def address_of(client):
    return "{}:{}".format(*client.address)
