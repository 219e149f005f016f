"""Stands between one client and a test's server, to see uploads and to lie about references."""

import json
import socket
import threading

from support.raw_client import RawClient, frame, read_frame


class GoBetween:
    """`requests` are those about models. `claims` replaces the importer's every answer."""

    def __init__(self, address, claims=None):
        self.requests, self._claims = [], claims
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = self._listener.getsockname()
        self._thread = threading.Thread(target=self._serve, args=(address,), daemon=True)

    def contents(self):
        return [content for request in self.requests for content in request["attachments"]]

    def _serve(self, address):
        peer = self._listener.accept()[0]
        with peer, peer.makefile("rb") as file, RawClient(address, hello=False) as server:
            while request := read_frame(file):
                method = request["method"]
                self.requests += [request] * method.startswith("model.")
                reply = server.ask(method, *request["attachments"], **request.get("params", {}))
                attachments = reply.pop("attachments")
                reply.get("result", {}).pop("shared_memory", None)
                if method == "model.references" and self._claims is not None:
                    attachments = [json.dumps(self._claims).encode()]
                if "id" in request:
                    peer.sendall(frame({**reply, "id": request["id"]}, *attachments))

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._listener.close()
        self._thread.join(60)


def write_secrets(folder):
    """Returns a model, and a lying server's claims on the files around it that say "secret"."""
    secrets = ["private/a.png", "private/a.mtl", "a/b/toy/notes.txt", "a/b/toy/other.stl"]
    for name in secrets:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("secret")
    toy = folder / "a/b/toy"
    (toy / "link.png").symlink_to(folder / "private/a.png")
    (toy / "loop.mtl").write_text("newmtl a")
    (toy / "toy.obj").write_text(f"# {folder}\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    places = [f"{start}/{name}" for name in secrets for start in ("../../..", folder)]
    places += ["link.png", "notes.txt", "notes.txt%00.png", "notes.txt/../notes.txt", "other.stl"]
    roles = ("library", "buffer", "image", "mesh", "hint", "anything")
    claims = [{"referrer": 0, "role": r, "name": f"{r}.png", "places": places} for r in roles]
    endless = {"referrer": 0, "role": "library", "name": "x/loop.mtl", "places": ["loop.mtl"]}
    return toy / "toy.obj", [*claims, endless]
