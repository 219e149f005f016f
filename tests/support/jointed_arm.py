"""An arm that bends at its elbow, whose shape at any time is known."""

import numpy as np

from support.stage import (
    Card,
    X,
    Y,
    outside,
    y_up,
)

ELBOW = np.array([0.2, 0, 0])
QUARTER_TURN = [(0, 0, 0, 1), (0, 0.5**0.5, 0, 0.5**0.5)]  # About glTF's Y, the world's Z.


def arm():
    """Two bars, 1.2 by 0.4 m, along X. In 1 s the second turns a quarter about the elbow."""
    card = Card()
    bar = np.array([(0, -0.2, 0), (1.2, -0.2, 0), (1.2, 0.2, 0), (0, 0.2, 0)]) + ELBOW
    card.attributes.clear()
    card.attributes.update(
        POSITION=card.accessor(y_up([*(bar - (1.2, 0, 0)), *bar])),
        JOINTS_0=card.accessor([(0, 0, 0, 0)] * 4 + [(1, 0, 0, 0)] * 4, "u1"),
        WEIGHTS_0=card.accessor([(1, 0, 0, 0)] * 8),
    )
    card.primitive["indices"] = card.accessor([0, 1, 2, 0, 2, 3, 4, 5, 6, 4, 6, 7], "u2")
    elbow = {"translation": y_up(ELBOW).tolist()}
    card["nodes"] = [{"mesh": 0, "skin": 0}, {"children": [2]}, elbow]
    card["scenes"] = [{"nodes": [0, 1]}]
    unbind = np.eye(4)
    unbind[:3, 3] = -y_up(ELBOW)
    card["skins"] = [
        {"joints": [1, 2], "inverseBindMatrices": card.accessor([np.eye(4), unbind.T])}
    ]
    card.animate("rotation", [0, 1], QUARTER_TURN, node=2, name="bend")
    return card


def outside_arm(bend_deg, x=X, y=Y):
    middle = ELBOW[0] + 0.6 * np.exp(1j * np.radians(bend_deg))
    forearm = outside((1.2, 0.4), (middle.real, middle.imag), bend_deg, x, y)
    return np.minimum(outside((1.2, 0.4), (ELBOW[0] - 0.6, 0), 0, x, y), forearm)
