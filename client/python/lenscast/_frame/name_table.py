"""Which name had which id at a frame's revision."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from .._transport.wire import Message

_MOST_SEARCHES = 200  # Beyond this, parsing the whole log is quicker.
_INSTANCE = re.compile(r"(.+)\[([1-9][0-9]{0,9})\]", re.DOTALL)


class NameTable(NamedTuple):
    """The first `size` bytes of a world's log of `ID<tab>NAME` lines.

    The log only grows, so all frames of an epoch share it and each remembers its own size.
    """

    epoch: int
    log: bytearray
    size: int
    scatters: Sequence[tuple[int, int]] = ()  # The id of each, and how many it reserves; in order.

    @staticmethod
    def empty() -> NameTable:
        return NameTable(0, bytearray(), 0)

    def after(self, message: Message) -> NameTable:
        """The table of a reply to a request that quoted this one."""
        piece = message.header["result"].get("roster")
        if piece is None:
            return self
        scatters = sorted(map(tuple, message.header["result"].get("scatters", ())))
        log = self.log if piece["epoch"] == self.epoch else bytearray()
        lines = message.attachments[piece["attachment"]].tobytes()
        size = piece["start"] + len(lines)
        log[piece["start"] : size] = lines
        return NameTable(piece["epoch"], log, size, scatters)

    def id_of(self, name: str) -> int:
        """The object's id, or 0 if there was none of that name."""
        tab = self.log.rfind(b"\t%b\n" % name.encode(errors="replace"), 0, self.size)
        return 0 if tab < 0 else int(self.log[self.log.rfind(b"\n", 0, tab) + 1 : tab])

    def span_of(self, name: str) -> range:
        """The ids of an object, a scatter or one instance. Empty if there was none of that name."""
        reserved = dict(self.scatters)
        if number := self.id_of(name):
            return range(number, number + 1 + reserved.get(number, 0))
        if match := _INSTANCE.fullmatch(name):
            first, offset = self.id_of(match[1]), int(match[2])
            if offset <= reserved.get(first, 0):
                return range(first + offset, first + offset + 1)
        return range(0)

    def names_of(self, ids: Sequence[int]) -> list[str]:
        """Their names, with `#ID` for one that has gone: a delayed reflection may still show it.

        An instance is called that too, if an object has taken its name.
        """
        owners = [self._owner_of(number) for number in ids] if self.scatters else ids
        names = self._object_names(set(owners))
        clash = len(self.scatters) > 0 and self.log.find(b"]\n", 0, self.size) >= 0
        taken = self.ids() if clash else {}

        def name_of(number: int, owner: int) -> str:
            if number == owner:
                return names.get(number, f"#{number}")
            name = f"{names[owner]}[{number - owner}]"
            return f"#{number}" if name in taken else name

        return list(map(name_of, ids, owners))

    def _owner_of(self, number: int) -> int:
        """The scatter that reserves this id, or else itself."""
        first, count = self.scatters[bisect_left(self.scatters, (number, 0)) - 1]
        return first if first < number <= first + count else number

    def _object_names(self, ids: set[int]) -> dict[int, str]:
        if len(ids) > _MOST_SEARCHES:
            return {number: name for name, number in self.ids().items()}
        starts = (self.log.rfind(b"\n%d\t" % number, 0, self.size) + 1 for number in ids)
        lines = (self.log[start : self.log.index(b"\n", start)] for start in starts)
        # The search for one that has gone ends at another's line, or at one that no longer holds.
        found = (line.partition(b"\t")[2].decode() for line in lines)
        return {self.id_of(name): name for name in found}

    def ids(self) -> dict[str, int]:
        lines = (line.split("\t") for line in self.log[: self.size].decode().split("\n")[:-1])
        latest = {name: int(number) for number, name in lines}
        return {name: number for name, number in latest.items() if number}
