"""Sets as the field's own readers see them."""

import cv2
import numpy as np
import pytest
import trimesh
from pycocotools.coco import COCO

import lenscast
from oracle.raycast import cast, rays, rigid
from support.sets import HEIGHT, WIDTH, read_json


def coco_images(folder):
    """Each image's split, entry, annotations and their masks."""
    for file in sorted(folder.glob("coco/annotations/instances_*.json")):
        coco = COCO(file)
        for image in coco.imgs.values():
            found = coco.imgToAnns[image["id"]]
            masks = [coco.annToMask(one).astype(bool) for one in found]
            yield file.stem.removeprefix("instances_"), image, found, masks


def bop_images(folder):
    for scene in sorted(folder.glob("bop/*/0*")):
        cameras, poses, infos = (
            read_json(scene / f"scene_{name}.json") for name in ("camera", "gt", "gt_info")
        )
        assert list(cameras) == list(poses) == list(infos)
        for key in cameras:
            yield scene, int(key), cameras[key], poses[key], infos[key]


def pixels(path):
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


def extent(mask):
    """x, y, and the largest less the smallest of each."""
    rows, columns = np.nonzero(mask)
    return [columns.min(), rows.min(), np.ptp(columns), np.ptp(rows)]


def rows_of(path):
    return [[float(word) for word in line.split()] for line in path.read_text().splitlines()]


def assert_bop_reprojects(folder):
    """Returns each instance's info, and whether it is cut by the image's edge."""
    meshes = {
        int(file.stem[4:]): trimesh.load(file, process=False)
        for file in folder.glob("bop/models/*.ply")
    }
    seen, wrong, total = [], 0, 0
    middle = np.s_[HEIGHT : 2 * HEIGHT, WIDTH : 2 * WIDTH]
    for scene, number, camera, poses, infos in bop_images(folder):
        K = np.reshape(camera["cam_K"], (3, 3))
        K[:2, 2] += (WIDTH, HEIGHT)
        canvas = lenscast.Camera(3 * WIDTH, 3 * HEIGHT, K=K, far=1e9)
        depth = pixels(scene / f"depth/{number:06d}.png") * camera["depth_scale"]
        assert len(list(scene.glob(f"mask*/{number:06d}_*"))) == 2 * len(poses)
        for place, (pose, info) in enumerate(zip(poses, infos)):
            mesh = meshes[pose["obj_id"]]
            placed = rigid(np.reshape(pose["cam_R_m2c"], (3, 3)), pose["cam_t_m2c"])
            entry = {"mesh": {"vertices": mesh.vertices, "faces": mesh.faces}, "pose": placed}
            alone = cast([entry], canvas, rays(canvas)).depth
            whole, visible = (
                pixels(scene / f"{kind}/{number:06d}_{place:06d}.png") == 255
                for kind in ("mask", "mask_visib")
            )
            inside = alone[middle]
            slack = camera["depth_scale"] / 2 + 2e-4 * inside
            in_front = (inside > 0) & (np.abs(inside - depth) <= slack)
            # The rasteriser and the ray caster may differ on a centre that lies on an edge.
            errors = (whole != (inside > 0)) | (visible & ~in_front)
            errors |= whole & ~visible & (depth > inside + slack)
            wrong, total = wrong + errors.sum(), total + whole.sum()
            assert errors.sum() <= 3

            assert info["px_count_all"] == pytest.approx(np.count_nonzero(alone), abs=3)
            assert info["px_count_valid"] == np.count_nonzero(whole & (depth > 0))
            assert info["px_count_visib"] == visible.sum()
            assert info["visib_fract"] == visible.sum() / info["px_count_all"]
            if visible.any():
                assert info["bbox_visib"] == extent(visible)
                unclipped = np.subtract(extent(alone), (WIDTH, HEIGHT, 0, 0))
                assert np.abs(unclipped - info["bbox_obj"]).max() <= 1
                wrong += unclipped.tolist() != info["bbox_obj"]
            else:
                assert info["bbox_obj"] == info["bbox_visib"] == [-1] * 4
            seen.append((info, info["px_count_all"] > whole.sum()))
    assert wrong <= total / 500
    return seen
