"""A conversation in protocol 1, which every later server must answer in the same way.

Text such as "$world" stands for what the server first said there. Replies may gain keys.
"""

import json

from support import ROOT
from support.raw_client import RawClient


def assert_holds(actual, expected, known):
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(actual[key], value, known)
    elif isinstance(expected, list):
        assert len(actual) == len(expected)
        for pair in zip(actual, expected):
            assert_holds(*pair, known)
    elif isinstance(expected, str) and expected.startswith("$"):
        assert known.setdefault(expected, actual) == actual
    else:
        assert actual == expected


def test_the_recorded_conversation_still_holds(server):
    known = {}
    with RawClient(server.address, hello=False) as raw:
        for turn in json.loads((ROOT / "tests/fixtures/conversation-1.json").read_text()):
            params = json.dumps(turn["params"])
            for name, value in known.items():
                params = params.replace(json.dumps(name), json.dumps(value))
            reply = raw.ask(turn["method"], *map(bytes.fromhex, turn["sent"]), **json.loads(params))
            assert_holds(reply, turn["reply"], known)
            assert [data.hex() for data in reply["attachments"]] == turn["received"], turn["method"]
