"""`lenscast view`."""

from __future__ import annotations

import os
import sys
import threading
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import click

from .._session.client import Client
from .._session.launch import launch
from .._session.trust import DEFAULT_PORT
from . import common
from .access import Access, access_options

_WATCH_S = 0.2


@click.command()
@click.argument("scene_or_model", type=common.FILE, required=False)
@click.option(
    "--server",
    metavar="HOST:PORT",
    show_default=f"127.0.0.1:{DEFAULT_PORT} if no file is given",
    help="Use this running server instead of starting one.",
)
@access_options
@click.option(
    "--world",
    metavar="NAME",
    show_default="`default`, or else the first",
    help="The shared world to show first. The page lists the others.",
)
@common.unit_option
@common.up_axis_option
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    default=0,
    show_default="a free port",
    help="The port on which the page is served.",
)
@click.option(
    "--no-browser", is_flag=True, help="Print the page's address without opening a browser."
)
@common.device_option
def view(
    scene_or_model: Path | None,
    server: str | None,
    access: Access,
    world: str | None,
    unit: str | None,
    up_axis: str | None,
    port: int,
    no_browser: bool,
    device: str | None,
) -> None:
    """Look around a scene or a model in a browser.

    SCENE_OR_MODEL is a scene file, a saved world, a model, a robot or an MJCF file. Without it, the
    page shows the shared worlds of a running server.
    """
    # Imported here because the other commands need neither HTTP nor, mostly, Pillow.
    from .._transport.web_server import WebServer
    from .._viewer.site import Site
    from .._viewer.source import SceneFile, Source

    file = None
    if scene_or_model is None:
        server = server or f"127.0.0.1:{DEFAULT_PORT}"
        if unit or up_axis:
            raise click.UsageError("--unit and --up-axis need a scene or a model")
    elif world is not None:
        raise click.UsageError("give a file or --world, not both: a shared world is never changed")
    else:
        read = partial(common.read_scene_or_model, unit=unit, up_axis=up_axis)
        file = SceneFile(scene_or_model, read)
    access.check_is_for(server, device)

    def connect() -> Client:
        return access.connect(server, "view") if server else _own_server(device)

    with closing(Source(connect, file)) as source, suppress(KeyboardInterrupt):
        if source.fault:
            raise click.ClickException(source.fault)
        if world is not None:
            source.world(world)
        site = Site(source, world)
        web = WebServer("127.0.0.1", port, site.respond)
        threading.Thread(target=web.serve_forever, daemon=True).start()
        url = f"{web.url}/{site.secret}/"
        click.echo(f"Viewing at {url} (Ctrl+C stops)")
        if not no_browser:
            # Linux shows the browser's command line to every user.
            _open_browser(web.url + site.open_door() if sys.platform == "linux" else url)
        while True:
            time.sleep(_WATCH_S)
            site.drop_abandoned_tabs()
            if source.reload_if_changed():
                common.report(source.fault or f"reloaded {scene_or_model}")


def _own_server(device: str | None) -> Client:
    client = launch(device=device)
    # Nobody else needs its time, and the lowest tier's four frames a second are too few to steer.
    client.configure_budget(profiles={"low": {"least_interval_s": 0.05}})
    return client


def _open_browser(url: str) -> None:
    import webbrowser

    # Without a desktop, Python would start a text browser in this terminal.
    desktop = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    if desktop or sys.platform != "linux":
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
