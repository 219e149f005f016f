"""The room and the tabletop beside MuJoCo, at other sizes and from other places."""

from __future__ import annotations

import statistics
from contextlib import ExitStack

import lenscast
from rounds import WARM_UP_S, Options, open_peer, take_turns
from speed import print_row, save_first_frame, timer
from workloads import VIEWS

GOALS = {"room": 2, "tabletop": 4}  # Times MuJoCo's best.


def compare(name: str, options: Options) -> None:
    work = VIEWS[name]
    with ExitStack() as stack:
        world = stack.enter_context(lenscast.launch(scene=work.scene)).world("default")
        own = timer(world, work)
        own(WARM_UP_S)
        save_first_frame(world, work, options.picture(name, "lenscast"))
        peer = open_peer(stack, options, "mujoco", name) if options.wants("mujoco") else None
        rounds = take_turns({"own": own, **(peer.timers if peer else {})}, options)
    cells = (peer.figure(rounds), peer.lead(rounds["own"], rounds) or "-") if peer else ("-", "-")
    print_row(name, statistics.median(rounds["own"]), *cells, GOALS[name.partition("-")[0]])
    if peer and peer.note:
        print(f"  mujoco: {peer.note}")


def run(options: Options) -> None:
    print(f"Frames a second of RGB, depth and mask; medians of {options.rounds} rounds")
    print_row("view", "pipelined", "mujoco", "x mujoco", "goal")
    for name in filter(options.has_row, VIEWS):
        if missing := VIEWS[name].missing_model:
            print(f"{name:20} skipped: there is no {missing}")
        else:
            compare(name, options)
