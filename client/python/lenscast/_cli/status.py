"""`lenscast status` and `lenscast metrics`."""

from __future__ import annotations

import json
from contextlib import suppress
from datetime import timedelta
from http import HTTPStatus

import click

from .._errors import ConnectionFailedError, Error
from .._json import Json
from .._session.trust import DEFAULT_PORT
from .access import Access, access_options
from .common import print_table, report
from .prometheus import CONTENT_TYPE, exposition, up

_server_option = click.option(
    "--server",
    metavar="HOST:PORT",
    default=f"127.0.0.1:{DEFAULT_PORT}",
    show_default=True,
    help="The running server to ask.",
)


@click.command()
@_server_option
@access_options
@click.option(
    "--host",
    metavar="ADDRESS",
    default="127.0.0.1",
    show_default=True,
    help="The address on which to serve the metrics.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    default=7701,
    show_default=True,
    help="The port on which to serve the metrics. With 0, a free port is taken.",
)
def metrics(server: str, access: Access, host: str, port: int) -> None:
    """Serve a running server's statistics to Prometheus, over HTTP at `/metrics`."""
    from .._transport.web_server import (
        Reply,
        Request,
        WebServer,
        refusal,
    )  # The other commands need no HTTP.

    def scrape() -> str:
        # A session for each scrape, so a server that has restarted is simply found again.
        with access.connect(server, "metrics") as client:
            return exposition(client)

    def respond(request: Request) -> Reply:
        if request.path != "/metrics" or request.body is not None:
            return refusal(HTTPStatus.NOT_FOUND, "the figures are at /metrics")
        try:
            text = scrape()
        except Error as error:
            report(error)
            text = up(False)
        return Reply(text.encode(), CONTENT_TYPE)

    try:
        scrape()  # A wrong token is better reported now.
    except ConnectionFailedError as error:
        report(f"note: {error}")
    with WebServer(host, port, respond) as web, suppress(KeyboardInterrupt):
        click.echo(f"Serving {web.url}/metrics (Ctrl+C stops)")
        web.serve_forever()


@click.command()
@_server_option
@access_options
@click.option("--json", "as_json", is_flag=True, help="Print all of the statistics as JSON.")
@click.option(
    "--prometheus", is_flag=True, help="Print the statistics in Prometheus's text format."
)
def status(server: str, access: Access, as_json: bool, prometheus: bool) -> None:
    """Show a running server's sessions, queue, tiers, surfaces, memory and latency."""
    if as_json and prometheus:
        raise click.UsageError("give --json or --prometheus, not both")
    with access.connect(server, "status") as client:
        if prometheus:
            click.echo(exposition(client).encode(), nl=False)
            return
        stats = client.stats()
    if as_json:
        click.echo(json.dumps(stats, indent=2))
        return
    print_table(_summary(stats))
    click.echo()
    heading = ("session", "name", "weight", "share", "queue", "streams", "captures", "memory")
    print_table([heading, *map(_session_row, stats["clients"])])
    if not client.operator:
        click.echo("Other sessions are shown only to the operator's token.")


def _summary(stats: Json) -> list[tuple[str, object]]:
    def used(name: str) -> str:
        return f"{stats[name + '_mb']:.1f} of {stats[name + '_limit_mb']:.0f} MB"

    running = [worker for worker in stats["workers"] if worker["pid"]]
    busy = sum(bool(worker["busy"]) for worker in running)
    restarts = sum(worker["restarts"] for worker in stats["workers"])
    latency = ", ".join(f"{name} {ms or 0:.1f} ms" for name, ms in stats["latency_ms"].items())
    index, name = stats["device"]["index"], stats["device"]["name"]
    surfaces, surface_mb = stats.get("surfaces", 0), stats.get("surface_pool_mb", 0)
    return [
        ("Server", f"{stats['version']}, up {timedelta(seconds=round(stats['uptime_s']))}"),
        ("Device", name if index is None else f"{index}: {name}"),
        ("Workers", f"{len(running)} running, {busy} busy, {restarts} restarted"),
        ("Sessions", stats["sessions"]),
        ("Queue", f"{stats['queue']} waiting, {stats['captures']} captured"),
        ("Latency", latency),
        ("Streams", stats["streams"]),
        ("Tiers", ", ".join(f"{count} {tier}" for tier, count in stats["tiers"].items())),
        ("Pool", used("pool")),
        ("Surfaces", f"{surfaces}, with {surface_mb:.1f} MB of the pool"),
        ("Memory", f"{used('memory')} (worlds: {stats['worlds']}, models: {stats['models']})"),
        ("Kept", f"{stats.get('worker_memory_mb', 0):.1f} MB more of that, by workers"),
        ("Replies", used("reply")),
    ]


def _session_row(session: Json) -> tuple[object, ...]:
    return (
        session["session"],
        session["name"] or "-",
        f"{session['weight']:g}",
        f"{session['share']:.0%}",
        session["queue"],
        session["streams"],
        session["captures"],
        f"{session['memory_mb'] + session['reply_mb']:.1f} MB",
    )
