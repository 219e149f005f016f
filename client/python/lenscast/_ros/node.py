"""The live node: it draws the newest instant for the cameras that are due and wanted."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

from .._errors import Error, InvalidArgumentError, LaunchError, suggestion
from .._frame.frame import Frame
from .._json import Json
from .._session.client import Client
from .._world.captures import NOISY_PASSES
from .._world.scene_file import Scene
from .graph import Graph, make
from .messages import Messages, usable_stamp
from .mounts import OPTICAL_IN_LINK, projected_from
from .outlet import PASSES, Outlet, Pace
from .stage import Stage, lacks, with_robot
from .tf_names import GIVEN, TfFrame, TfNames, checked_name, link_of, optical_of
from .timeline import State, Timeline

_LOOK_S = 0.02  # How often it looks for subscribers while nothing is heard.
_LEAST_WAIT_S = 0.001
_RETRY_S = 0.5
_LOSSES = (ConnectionError, TimeoutError, LaunchError)


class Settings(NamedTuple):
    robot: str | None
    rates: Mapping[str, float]  # By camera; "" is for all others.
    noises: Mapping[str, Json]  # Likewise.
    world_frame: str
    depth_encoding: str
    ros_arguments: Sequence[str]


def run(connect: Callable[[], Client], scene: Scene, settings: Settings) -> None:
    """Until it is interrupted."""
    timeline = Timeline(checked_name("the world's frame", settings.world_frame))
    with closing(Graph(timeline, settings.ros_arguments)) as graph:
        if settings.robot and lacks(scene, settings.robot):
            graph.say(
                f"the scene has no model for '{settings.robot}', so robot_description gives it"
            )
            scene = with_robot(scene, settings.robot, graph.description())
        with closing(Stage(connect, scene, settings.robot)) as stage:
            node = Node(graph, stage, settings)
            while graph.is_running():
                node.turn()
    raise Error("ROS has stopped the node")


class Node:
    def __init__(self, graph: Graph, stage: Stage, settings: Settings) -> None:
        self._graph, self._stage, self._settings = graph, stage, settings
        self._messages = Messages(make, settings.depth_encoding)
        self._warned: set[str] = set()
        self._rewinds, self._is_lost = 0, False
        for name in {*settings.rates, *settings.noises} - {"", *stage.cameras}:
            hint = suggestion(name, stage.cameras)
            raise InvalidArgumentError(f"the scene has no camera '{name}'{hint}")
        with graph.heard:
            graph.timeline.follow(stage.robot, stage.followers)
        # Cameras of one rate share their instants, whenever each gains its subscriber.
        self._paces = {rate: Pace(rate) for rate in settings.rates.values()}
        self._outlets = {name: self._outlet(name) for name in stage.cameras}
        self._carriers: dict[str, str] = {}
        self._mount()
        for outlet in self._outlets.values():
            self._describe(outlet)
        driving = f", and driving {stage.robot.name}" if stage.robot else ""
        graph.say(f"publishing {', '.join(self._outlets)}{driving}")

    def turn(self) -> None:
        """Publishes one instant, or waits a little."""
        graph, timeline = self._graph, self._graph.timeline
        with graph.heard:
            if not timeline.is_simulated and graph.expects_clock():
                timeline.simulate()
            stamp = timeline.instant(time.time_ns(), time.monotonic())
            self._catch_up()
            outlets = self._outlets.values()
            waits = {} if stamp is None else {one: one.pace.wait_from(stamp) for one in outlets}
            due = [outlet for outlet, wait in waits.items() if not wait and outlet.take_orders()]
            if stamp is None or not due:
                soonest = min([_LOOK_S, *(wait / 1e9 for wait in waits.values() if wait)])
                graph.heard.wait(max(soonest, _LEAST_WAIT_S))
                return
            state = timeline.state_at(stamp)
        try:
            self._publish(stamp, state, due)
        except _LOSSES as error:
            if not self._is_lost:
                graph.warn(f"lost the server, and trying again: {error}")
            self._is_lost = True
            self._stage.close()
            time.sleep(_RETRY_S)

    def _catch_up(self) -> None:
        timeline = self._graph.timeline
        while timeline.remarks:
            self._warn_once(timeline.remarks.pop())
        if timeline.rewinds != self._rewinds:
            self._rewinds = timeline.rewinds
            for pace in self._paces.values():
                pace.restart()
        if (carriers := timeline.frames_of_objects()) != self._carriers:
            self._carriers = carriers
            self._mount()

    def _publish(self, stamp: int, state: State, due: Sequence[Outlet]) -> None:
        alike: dict[tuple[tuple[str, ...], str], list[Outlet]] = defaultdict(list)
        for outlet in due:
            noise = outlet.name if outlet.name in self._settings.noises else ""
            alike[outlet.passes, noise].append(outlet)
        changes = self._stage.move_to(stamp, state)
        for (passes, noise), outlets in alike.items():
            frames: Sequence[Frame | None] = [None] * len(outlets)
            try:
                if passes:
                    frames = self._draw([one.name for one in outlets], passes, noise, changes)
                    changes = {}
            except _LOSSES:
                raise
            except Error as error:
                self._warn_once(f"cannot draw {outlets[0].name}: {error}")
                frames = []
            self._send(usable_stamp(stamp), list(zip(outlets, frames)))
        for pace in {outlet.pace for outlet in due}:
            pace.take(stamp)

    def _draw(self, names: list[str], passes: Sequence[str], noise: str, keys: Json) -> list[Frame]:
        if noise in self._settings.noises and not NOISY_PASSES.isdisjoint(passes):
            keys = {**keys, "noise": self._settings.noises[noise]}
        frames = self._stage.draw(names, passes, **keys)
        if self._is_lost:
            self._graph.say("the server is back")
            self._is_lost = False
        return frames

    def _send(self, stamp: int, drawn: Sequence[tuple[Outlet, Frame | None]]) -> None:
        header = self._messages.header(stamp, self._settings.world_frame)
        self._graph.publish_tf(
            [
                self._messages.transform(header, outlet.link, frame.camera.pose @ OPTICAL_IN_LINK.T)
                for outlet, frame in drawn
                if frame is not None and not outlet.is_in_tf
            ]
        )
        for outlet, frame in drawn:
            outlet.publish(stamp, frame)

    def _outlet(self, name: str) -> Outlet:
        camera, rates, noises = (
            self._stage.cameras[name],
            self._settings.rates,
            self._settings.noises,
        )
        source = "depth" if camera.lens == "pinhole" else "distance"
        if (noise := noises.get(name, noises.get(""))) is not None:
            source = "depth_noisy"
            try:  # Now, and not when somebody subscribes.
                self._stage.draw([name], [source], noise=noise)
            except InvalidArgumentError as error:
                raise error.within(f"--noise of '{name}'") from None
        matches = camera.baseline and camera.lens == "pinhole" and not any(camera.distortion)
        passes = (*PASSES, "disparity") if matches else PASSES
        topics = self._messages.topics(camera, passes, True, source)
        pace = self._paces[rates.get(name, rates[""])]
        return Outlet(name, camera, topics, pace, self._messages, self._graph.advertise)

    def _mount(self) -> None:
        """Names the cameras' frames, and publishes what never changes of them."""
        stage, messages, robot = self._stage, self._messages, self._stage.robot
        names = TfNames(self._settings.world_frame)
        taken = (*stage.followers, *(robot.links if robot else ()))
        own = [frame(name) for name in self._outlets for frame in (link_of, optical_of)]
        names.assign([*(TfFrame(GIVEN, name) for name in taken), *own])
        mounts = []
        for name, outlet in self._outlets.items():
            camera = outlet.camera
            if stage.is_from_links:
                outlet.optical, outlet.is_in_tf = str(camera.link), True
                continue
            outlet.link, outlet.optical = names[link_of(name)], names[optical_of(name)]
            header = messages.header(0, outlet.link)
            mounts.append(messages.transform(header, outlet.optical, OPTICAL_IN_LINK))
            carrier = None if camera.link else self._carriers.get(camera.parent or "")
            if robot and camera.parent == robot.name:
                carrier = camera.link or next(iter(robot.links))
            if carrier:  # It joins that tree, so that its mount is known without the world.
                header = messages.header(0, carrier)
                pose = camera.pose @ OPTICAL_IN_LINK.T
                mounts.append(messages.transform(header, outlet.link, pose))
                outlet.is_in_tf = True
        self._graph.publish_tf(mounts, is_static=True)

    def _describe(self, outlet: Outlet) -> None:
        origin, baseline = projected_from(outlet.name, self._stage.cameras)
        try:
            if outlet.camera.lens != "lidar":
                outlet.offer_info(self._outlets[origin].optical, baseline)
        except InvalidArgumentError as error:
            self._warn_once(f"{outlet.name} has no camera_info: {error}")

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._graph.warn(message)
