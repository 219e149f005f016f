"""Writes small robots."""

import numpy as np

import lenscast
from oracle.raycast import CUBE, rigid
from support.model_files import binary_stl

FRONT = lenscast.Camera(96, 72, fov_x_deg=60, position=(0, 0, -3))
BOX = '<visual><geometry><box size="0.2 0.2 0.2"/></geometry></visual>'


def words(values):
    return " ".join(map(repr, np.ravel(values).tolist()))


def turn(axis, angle):
    x, y, z = np.divide(axis, np.linalg.norm(axis))
    cross = np.array([(0, -z, y), (z, 0, -x), (-y, x, 0)])
    return np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross


def origin(xyz, rpy):
    rotation = turn((0, 0, 1), rpy[2]) @ turn((0, 1, 0), rpy[1]) @ turn((1, 0, 0), rpy[0])
    return rigid(rotation, xyz), f'<origin xyz="{words(xyz)}" rpy="{words(rpy)}"/>'


def joint(name, parent, child, kind="revolute", inside=""):
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}{inside}</joint>\n'


def write(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'<?xml version="1.0"?>\n<robot name="r">\n{body}</robot>\n', "utf-8")
    return path


def with_mesh(filename, keys="", material=""):
    geometry = f'<geometry><mesh filename="{filename}" {keys}/></geometry>'
    return f'<link name="a"><visual>{geometry}{material}</visual></link>'


def write_cube(path, side=1.0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(binary_stl(side * CUBE["vertices"][CUBE["faces"]]))
