"""The server's figures as Prometheus's own parser reads them."""

import pytest
from prometheus_client.parser import text_string_to_metric_families

import lenscast
from support import TINY, run_command
from support.serving import address_of, fetch, serving

pytestmark = pytest.mark.once

NAMES = ['say "hi"', "C:\\new\\", 'a",evil="1"} 7 #', "é 相机", None]


def parse(text):
    """Each metric's samples, after a check that none is given twice."""
    samples = {}
    for family in text_string_to_metric_families(text):
        assert family.documentation and family.type in ("gauge", "counter")
        for sample in family.samples:
            same = samples.setdefault(sample.name.removeprefix("lenscast_"), [])
            assert sample.labels not in [labels for labels, _ in same]
            same.append((sample.labels, sample.value))
    return samples


def scrape(url):
    status, headers, body = fetch(url)
    assert (status, headers["Content-Type"]) == (200, "text/plain; version=0.0.4; charset=utf-8")
    return parse(body.decode())


def test_figures_names_and_a_restart(launch, tmp_path):
    token = tmp_path / "token"
    token.write_text("secret\n")
    owner = launch(token_file=token, pool_mb=32)
    sessions = [lenscast.connect(*owner.address, token="secret", name=name) for name in NAMES]
    world = sessions[0].world()
    for _ in range(3):
        world.capture(TINY, ["depth"])
    flags = ("--server", address_of(owner), "--token-file", token)

    with serving("metrics", *flags, "--port", 0) as url:
        assert url.startswith("http://127.0.0.1:")
        for figures in (parse(run_command("status", "--prometheus", *flags).stdout), scrape(url)):
            assert figures["up"] == [({}, 1)]
            assert figures["captures_total"] == [({}, 3)]
            assert figures["pool_limit_bytes"] == [({}, 32 * 2**20)]
            assert len(figures["tier_streams"]) == 5
            for session, name in zip(sessions, NAMES):
                labels = {"session": str(session.session), "name": name or ""}
                count = 3 if session is sessions[0] else 0
                assert (labels, count) in figures["session_captures_total"]
        assert fetch(url, Host="example.invalid")[0] == 403
        assert fetch(url + "/other")[0] == 404

        refused = run_command("metrics", *flags[:2], "--port", 0)
        assert refused.returncode == 1 and "token" in refused.stderr

        for session in (*sessions, owner):
            session.close()
        assert scrape(url) == {"up": [({}, 0)]}
        launch(token_file=token, port=owner.address[1])
        assert scrape(url)["captures_total"] == [({}, 0)]
