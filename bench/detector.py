"""A small detector: a frozen DINOv2-small under a three-layer anchor-free head.

    detector.py SET/coco PHOTOGRAPHS SEED

It trains on the first COCO folder, and prints its scores on the second as one line of JSON. Every
set gets the same work: VIEWS views of its training images, each with the zoom and colour jitter
that detectors usually train with. Classes are matched by name. It uses one core.
"""

from __future__ import annotations

import contextlib
import io
import json
import math
import random
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from huggingface_hub import hf_hub_download
from PIL import Image, ImageEnhance
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from safetensors.torch import load_file
from torch import Tensor, nn

Json = dict[str, Any]

REAL_SPLIT = "ycbv"
PATCH, COLUMNS, ROWS = 14, 24, 18
WIDTH, HEIGHT = PATCH * COLUMNS, PATCH * ROWS
TAPS = (4, 11)  # The blocks whose output the head reads.
VIEWS, STEPS, BATCH = 400, 600, 8
CELLS = (
    torch.cartesian_prod(torch.arange(ROWS), torch.arange(COLUMNS)).flip(1) + 0.5
)  # (x, y) of each patch.


def read(folder: Path, split: str) -> list[Json]:
    """The images of a split, each with its `path` and `objects`: (class name, xywh, ignored)."""
    data = json.loads((folder / "annotations" / f"instances_{split}.json").read_text())
    names = {category["id"]: category["name"] for category in data["categories"]}
    by_id = {
        i["id"]: {**i, "path": folder / split / i["file_name"], "objects": []}
        for i in data["images"]
    }
    for note in data["annotations"]:
        by_id[note["image_id"]]["objects"].append(
            (names[note["category_id"]], note["bbox"], note.get("iscrowd", 0))
        )
    return list(by_id.values())


class Backbone:
    """DINOv2-small, from its published weights."""

    def __init__(self) -> None:
        weights = load_file(hf_hub_download("facebook/dinov2-small", "model.safetensors"))
        places = weights["embeddings.position_embeddings"]
        grid = F.interpolate(
            places[:, 1:].reshape(1, 37, 37, -1).permute(0, 3, 1, 2),
            (ROWS, COLUMNS),
            mode="bicubic",
        )
        self.places = grid.flatten(2).transpose(1, 2)
        self.first = weights["embeddings.cls_token"] + places[:, :1]
        self.weights = weights

    def pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def block(self, x: Tensor, name: str) -> Tensor:
        y = F.layer_norm(x, (384,), *self.pair(f"{name}.norm1"), 1e-6)
        parts = (
            F.linear(y, *self.pair(f"{name}.attention.attention.{part}"))
            for part in ("query", "key", "value")
        )
        y = F.scaled_dot_product_attention(
            *(part.unflatten(2, (6, 64)).transpose(1, 2) for part in parts)
        )
        y = F.linear(y.transpose(1, 2).flatten(2), *self.pair(f"{name}.attention.output.dense"))
        x = x + y * self.weights[f"{name}.layer_scale1.lambda1"]
        y = F.layer_norm(x, (384,), *self.pair(f"{name}.norm2"), 1e-6)
        y = F.linear(
            F.gelu(F.linear(y, *self.pair(f"{name}.mlp.fc1"))), *self.pair(f"{name}.mlp.fc2")
        )
        return x + y * self.weights[f"{name}.layer_scale2.lambda1"]

    def __call__(self, picture: Image.Image) -> Tensor:
        """Features (ROWS, COLUMNS, channels) of a picture of WIDTH x HEIGHT."""
        pixels = (np.asarray(picture) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
        x = torch.from_numpy(pixels).permute(2, 0, 1)[None].float()
        x = (
            F.conv2d(x, *self.pair("embeddings.patch_embeddings.projection"), PATCH)
            .flatten(2)
            .transpose(1, 2)
        )
        x, taps = torch.cat([self.first, x + self.places], 1), []
        for index in range(max(TAPS) + 1):
            x = self.block(x, f"encoder.layer.{index}")
            if index in TAPS:
                taps.append(F.layer_norm(x[0, 1:], (384,), *self.pair("layernorm"), 1e-6))
        return torch.cat(taps, 1).reshape(ROWS, COLUMNS, -1)


def view(image: Json, classes: list[str], rng: random.Random) -> tuple[Image.Image, Tensor, Tensor]:
    """A zoomed, shifted and recoloured picture, its boxes (xyxy, in patches) and their classes."""
    picture = Image.open(image["path"]).convert("RGB")
    zoom = rng.uniform(0.7, 1.5)
    size = round(WIDTH * zoom), round(HEIGHT * zoom)
    scale = torch.tensor([size[0] / picture.width, size[1] / picture.height] * 2)
    corner = round(rng.random() * (WIDTH - size[0])), round(rng.random() * (HEIGHT - size[1]))
    picture = picture.resize(size, Image.Resampling.BILINEAR)
    picture = ImageEnhance.Color(picture).enhance(rng.uniform(0.5, 1.5))
    picture = ImageEnhance.Brightness(picture).enhance(rng.uniform(0.6, 1.4))
    canvas = Image.new("RGB", (WIDTH, HEIGHT), (114, 114, 114))
    canvas.paste(picture, corner)

    objects = [(name, box) for name, box, _ in image["objects"] if name in classes]
    whole = torch.tensor([[x, y, x + w, y + h] for _, (x, y, w, h) in objects]).reshape(
        -1, 4
    ) * scale + torch.tensor(corner * 2)
    boxes = torch.minimum(whole.clamp(min=0), torch.tensor([WIDTH, HEIGHT] * 2))
    kept = area(boxes) > 0.2 * area(whole)
    return (
        canvas,
        boxes[kept] / PATCH,
        torch.tensor([classes.index(name) for name, _ in objects], dtype=torch.long)[kept],
    )


def area(boxes: Tensor) -> Tensor:
    return (boxes[..., 2:] - boxes[..., :2]).clamp(min=0).prod(-1)


def iou(a: Tensor, b: Tensor) -> Tensor:
    both = area(
        torch.cat(
            [torch.maximum(a[..., :2], b[..., :2]), torch.minimum(a[..., 2:], b[..., 2:])], -1
        )
    )
    return both / (area(a) + area(b) - both + 1e-9)


def assign(boxes: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """For each patch the class (or -1) and the box of the object in whose middle it lies."""
    if not len(boxes):
        return torch.full((len(CELLS),), -1), torch.zeros(len(CELLS), 4)
    offsets = (CELLS[:, None] - (boxes[:, :2] + boxes[:, 2:]) / 2).abs()
    reach = ((boxes[:, 2:] - boxes[:, :2]) * 0.3).clamp(min=0.5)
    distance, nearest = (offsets / reach).amax(2).min(1)
    return torch.where(distance <= 1, labels[nearest], -1), boxes[nearest]


class Head(nn.Module):  # type: ignore[misc]
    def __init__(self, classes: int, width: int = 96) -> None:
        super().__init__()
        layers = [nn.Conv2d(384 * len(TAPS), width, 1), nn.BatchNorm2d(width), nn.ReLU()]
        for dilation in (1, 2):
            layers += [
                nn.Conv2d(width, width, 3, padding=dilation, dilation=dilation),
                nn.BatchNorm2d(width),
                nn.ReLU(),
            ]
        self.layers = nn.Sequential(*layers, nn.Conv2d(width, classes + 4, 1))
        nn.init.constant_(self.layers[-1].bias[:classes], -5)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Each patch's logits, and its box in patches."""
        out = self.layers(features.permute(0, 3, 1, 2)).flatten(2).transpose(1, 2)
        sides = 2 * out[..., -4:].clamp(max=3).exp()
        return out[..., :-4], torch.cat([CELLS - sides[..., :2], CELLS + sides[..., 2:]], -1)


def train(images: list[Json], classes: list[str], backbone: Backbone, seed: int) -> Any:
    rng = random.Random(seed)
    torch.manual_seed(seed)
    features, targets = [], []
    for image in (rng.sample(images, len(images)) * math.ceil(VIEWS / len(images)))[:VIEWS]:
        picture, boxes, labels = view(image, classes, rng)
        features.append(backbone(picture))
        targets.append(assign(boxes, labels))
    features = torch.stack(features)
    labels, boxes = map(torch.stack, zip(*targets))

    head = Head(len(classes)).to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 6e-3, total_steps=STEPS, pct_start=0.1
    )
    for _ in range(STEPS):
        batch = torch.randint(VIEWS, (BATCH,))
        logits, found = head(features[batch])
        positive = labels[batch] >= 0
        overlap = iou(found[positive], boxes[batch][positive])
        wanted = torch.zeros_like(
            logits
        )  # A patch should score its class as highly as its box fits.
        wanted[positive] = (
            F.one_hot(labels[batch][positive], len(classes)) * overlap.detach()[:, None]
        )
        focal = (
            F.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
            * (logits.sigmoid() - wanted) ** 2
        )
        loss = (focal.sum() + (1 - overlap).sum()) / positive.sum().clamp(min=1)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return head.eval()


def detect(image: Json, backbone: Backbone, head: Head) -> list[Json]:
    """COCO results for one image, after non-maximum suppression. A category is a class's place."""
    picture = Image.open(image["path"]).convert("RGB")
    logits, boxes = (
        out[0]
        for out in head(backbone(picture.resize((WIDTH, HEIGHT), Image.Resampling.BILINEAR))[None])
    )
    size = torch.tensor([picture.width, picture.height] * 2)
    scores, places = logits.sigmoid().flatten().topk(300)
    boxes = torch.minimum(
        (boxes[places // logits.shape[1]] * size / torch.tensor([COLUMNS, ROWS] * 2)).clamp(min=0),
        size,
    )
    labels = places % logits.shape[1]
    clashes = ((iou(boxes[:, None], boxes) > 0.4) & (labels[:, None] == labels)).numpy()
    kept: list[int] = []
    for index in range(len(boxes)):
        if not clashes[index, kept].any():
            kept.append(index)
    boxes[:, 2:] -= boxes[:, :2]
    return [
        {
            "image_id": image["id"],
            "category_id": int(labels[i]),
            "bbox": boxes[i].tolist(),
            "score": float(scores[i]),
        }
        for i in kept
    ]


def score(images: list[Json], classes: list[str], results: list[Json]) -> tuple[float, float]:
    """COCO's AP50 and AP (0.5 to 0.95), in percent."""
    notes = [
        {
            "image_id": image["id"],
            "category_id": classes.index(name),
            "bbox": box,
            "area": box[2] * box[3],
            "iscrowd": ignored,
        }
        for image in images
        for name, box, ignored in image["objects"]
    ]
    ids = {image["id"] for image in images}
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = {
            "info": {},
            "images": [{"id": number} for number in ids],
            "categories": [{"id": number} for number in range(len(classes))],
            "annotations": [{**note, "id": number} for number, note in enumerate(notes, 1)],
        }
        truth.createIndex()
        check = COCOeval(
            truth,
            truth.loadRes([dict(result) for result in results if result["image_id"] in ids]),
            "bbox",
        )
        check.evaluate()
        check.accumulate()
        check.summarize()
    return 100 * check.stats[1], 100 * check.stats[0]


def false_alarms(images: list[Json], classes: list[str], results: list[Json]) -> int:
    """Detections that score 0.3 or more, and overlap no object of their class by half."""
    objects = {image["id"]: image["objects"] for image in images}

    def corners(box: list[float]) -> Tensor:
        return torch.tensor([box[0], box[1], box[0] + box[2], box[1] + box[3]], dtype=torch.float32)

    return sum(
        not any(
            name == classes[result["category_id"]]
            and iou(corners(box), corners(result["bbox"])) >= 0.5
            for name, box, _ in objects[result["image_id"]]
        )
        for result in results
        if result["score"] >= 0.3 and result["image_id"] in objects
    )


def main(generated: Path, photographs: Path, seed: int) -> None:
    torch.set_num_threads(1)
    real = read(photographs, REAL_SPLIT)
    notes = json.loads((photographs / "annotations" / f"instances_{REAL_SPLIT}.json").read_text())
    classes = sorted(category["name"] for category in notes["categories"])
    backbone = Backbone()
    head = train(read(generated, "train"), classes, backbone, seed)
    with torch.no_grad():
        results = [result for image in real for result in detect(image, backbone, head)]
    ap50, ap = score(real, classes, results)
    print(
        json.dumps({"ap": ap, "ap50": ap50, "false_alarms": false_alarms(real, classes, results)})
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
