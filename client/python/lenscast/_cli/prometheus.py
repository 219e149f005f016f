"""A server's statistics in Prometheus's text format."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from .._session.client import Client

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

Samples = Iterable[tuple[Mapping[str, object], float]]

_MB = 1 << 20
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})
# The key in `stats`, the metric's name, and its help.
_OF_SERVER = (
    ("uptime_s", "uptime_seconds", "Time since the server started."),
    ("sessions", "sessions", "Connected sessions, with the one that is asking."),
    ("queue", "queued_captures", "Captures that are waiting."),
    ("streams", "streams", "Fixed and adaptive streams."),
    ("captures", "captures_total", "Captures drawn."),
    ("shadow_maps", "shadow_maps_total", "Shadow maps drawn."),
    ("worlds", "worlds", "Private and shared worlds."),
    ("models", "models", "Models in memory."),
    ("surfaces", "surfaces", "Mirrors, portals and monitors."),
    ("pool_mb", "pool_bytes", "Render targets of adaptive streams."),
    ("surface_pool_mb", "surface_pool_bytes", "The part of the pool that surfaces take."),
    ("pool_limit_mb", "pool_limit_bytes", "The size of the pool."),
    ("memory_mb", "memory_bytes", "Worlds and models."),
    ("memory_limit_mb", "memory_limit_bytes", "The limit on those and what workers keep."),
    ("reply_mb", "reply_bytes", "Captures in progress and unsent replies."),
    ("reply_limit_mb", "reply_limit_bytes", "The limit on captures and replies."),
)
_OF_WORKER = (
    ("pid", "worker_running", "1 if the worker's process is running."),
    ("busy", "worker_busy", "1 if the worker is drawing."),
    ("jobs", "worker_jobs_total", "Jobs that the worker has done."),
    ("restarts", "worker_restarts_total", "Times that the worker was replaced."),
    ("memory_mb", "worker_memory_bytes", "What the worker has made from models, and keeps."),
    ("terrain_mb", "worker_terrain_bytes", "The worker's terrain tiles and instances."),
)
_OF_SESSION = (
    ("weight", "session_weight", "The session's weight."),
    ("share", "session_share_ratio", "The session's share of recent render time."),
    ("queue", "session_queued_captures", "The session's captures that are waiting."),
    ("streams", "session_streams", "The session's streams."),
    ("captures", "session_captures_total", "Captures drawn for the session."),
    ("render_s", "session_render_seconds_total", "Render time spent on the session."),
    ("memory_mb", "session_memory_bytes", "The session's worlds and models."),
    ("reply_mb", "session_reply_bytes", "The session's captures and unsent replies."),
)


def up(answered: bool) -> str:
    return _family("up", "1 if the server answered.", [({}, answered)])


def exposition(client: Client) -> str:
    return up(True) + "".join(_families(client))


def _families(client: Client) -> Iterator[str]:
    stats = client.stats()
    about = {"version": stats["version"], "device": stats["device"]["name"]}
    yield _family("server_info", "The server's version and device.", [(about, 1)])
    tiers = [({"tier": tier}, count) for tier, count in stats["tiers"].items()]
    yield _family("tier_streams", "Adaptive streams in each tier.", tiers)
    latency = [({"percentile": p[1:]}, (ms or 0) / 1000) for p, ms in stats["latency_ms"].items()]
    yield _family("latency_seconds", "From arrival to reply, of the last 1,024 captures.", latency)
    workers = [
        ({"worker": index}, {**worker, "pid": bool(worker["pid"])})
        for index, worker in enumerate(stats["workers"])
    ]
    # The asking session has a new number each time, and would start new series at every scrape.
    sessions = [
        ({"session": session["session"], "name": session["name"] or ""}, session)
        for session in stats["clients"]
        if session["session"] != client.session
    ]
    for table, rows in (
        (_OF_SERVER, [({}, stats)]),
        (_OF_WORKER, workers),
        (_OF_SESSION, sessions),
    ):
        for key, name, text in table:
            scale = _MB if key.endswith("_mb") else 1
            samples = [(labels, row[key] * scale) for labels, row in rows if key in row]
            yield _family(name, text, samples)


def _family(name: str, text: str, samples: Samples) -> str:
    kind, name = "counter" if name.endswith("_total") else "gauge", f"lenscast_{name}"
    lines = [f"# HELP {name} {text}\n# TYPE {name} {kind}\n"]
    for labels, value in samples:
        pairs = ",".join(f'{key}="{str(item).translate(_ESCAPES)}"' for key, item in labels.items())
        lines.append(f"{name}{{{pairs}}} {value:.15g}\n" if pairs else f"{name} {value:.15g}\n")
    return "".join(lines)
