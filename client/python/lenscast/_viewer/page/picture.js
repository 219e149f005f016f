// The frame on screen, and what is under the pointer in that very frame.
import { ask, byId, coalesced, element } from "./common.js";
import * as highlight from "./highlight.js";

const stage = byId("stage");
const canvas = byId("picture");
const hover = byId("hover");
let layers = [];
let pointer = null;

export let onScreen = null;

export async function show(packet) {
  let offset = 4 + new DataView(packet).getUint32(0, true);
  const header = JSON.parse(new TextDecoder().decode(packet.slice(4, offset)));
  const files = header.sizes.map((size) => new Blob([packet.slice(offset, (offset += size))]));
  const decoded = await Promise.all(
    files.map((file) => createImageBitmap(file, { colorSpaceConversion: "none" })),
  );
  // These come first, so that the picture, the text and the highlight change together.
  const [sight, mask] = await Promise.all([lookUp(header), highlight.maskIn(header)]);
  layers.forEach((layer) => layer.close());
  [layers, onScreen] = [decoded, header];
  if (header.version === null) stage.ariaBusy = true; // The exact picture is still to come.
  paint();
  showHover(sight);
  highlight.show(mask, magnification(canvas));
  const { width, height } = header.camera;
  const exact = header.samples ? `photo, ${header.samples} samples` : "exact";
  const moving = header.tier ? `${header.tier} tier` : "draft";
  const kind = header.version === null ? moving : exact;
  byId("shot").textContent = `${width} × ${height} · ${kind} · revision ${header.revision}`;
  byId("legend").textContent = header.legend;
  showFlowEnds(header);
  if (sight.at !== pointer) refreshHover();
  if (!highlight.isOfSelection(mask)) refreshHighlight();
}

function showFlowEnds({ flow_to, revision, time, legend }) {
  byId("flow").hidden = !flow_to;
  if (!flow_to) return;
  byId("wheel").hidden = !legend;
  const back = flow_to.time === time ? "" : `, at ${figure(flow_to.time)} s`;
  const state =
    flow_to.revision === revision
      ? "the camera's last move, if any"
      : `the last change (revision ${flow_to.revision}${back})`;
  byId("flow-text").textContent = `Flow leads back to where each point was before ${state}.`;
}

export const refreshHighlight = coalesced(async () => {
  const frame = onScreen;
  const mask = await highlight.maskIn(frame);
  if (frame === onScreen) highlight.show(mask, magnification(canvas));
});

export function clear() {
  [layers, onScreen, canvas.width, hover.hidden] = [[], null, 0, true];
  byId("shot").textContent = "";
  refreshHighlight();
}

export function paint() {
  if (!onScreen) return;
  [canvas.width, canvas.height] = [layers[0].width, layers[0].height];
  canvas.classList.toggle("blocky", onScreen.version !== null && magnification(canvas) > 2);
  const context = canvas.getContext("2d");
  for (const layer of layers) {
    context.drawImage(layer, 0, 0);
    context.globalAlpha = byId("opacity").value / 100;
  }
}

export function magnification({ width, height }) {
  const box = stage.getBoundingClientRect();
  return Math.min(box.width / width, box.height / height);
}

export const probe = (frame, [x, y]) =>
  ask("probe", { on_screen: frame.number, x, y }).catch(() => null);

// The pixel under a pointer, or null beside the picture.
function pixelAt({ clientX, clientY }, camera) {
  const box = stage.getBoundingClientRect();
  const zoom = magnification(camera);
  const x = Math.floor((clientX - box.left - box.width / 2) / zoom + camera.width / 2);
  const y = Math.floor((clientY - box.top - box.height / 2) / zoom + camera.height / 2);
  return x >= 0 && y >= 0 && x < camera.width && y < camera.height ? [x, y] : null;
}

export async function lookUp(frame = onScreen, at = pointer) {
  const pixel = frame && at && pixelAt(at, frame.camera);
  return { at, pixel, found: pixel && (await probe(frame, pixel)) };
}

const figure = (value) =>
  typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(7)) : value;

function passRow(pass, value) {
  if (pass !== "flow" || !Array.isArray(value))
    return [pass, [value].flat().map(figure).join(", ")];
  // Rounding errors of 1e-13 pixel would only hide that a point is still.
  return [pass, `${value.map((part) => figure(Number(part.toFixed(7)))).join(", ")} px`];
}

function showHover({ at, pixel, found }) {
  hover.hidden = !found?.id || !pointer;
  if (hover.hidden) return;
  const rows = [
    ["id", found.id],
    ["label", found.label ?? "–"],
    ["depth", `${figure(found.depth)} m`],
    found.other && passRow(...found.other),
    found.point && ["point", found.point.map((value) => Number(value.toFixed(4))).join(", ")],
    ["pixel", pixel.join(", ")],
  ].filter(Boolean);
  hover.replaceChildren(
    element("b", found.name),
    ...rows.flatMap(([key, value]) => [element("dt", key), element("dd", value)]),
  );
  const beside = (place, size, room) =>
    `${Math.max(0, place + 16 + size > room ? place - 16 - size : place + 16)}px`;
  const box = stage.getBoundingClientRect();
  hover.style.left = beside(at.clientX - box.left, hover.offsetWidth, box.width);
  hover.style.top = beside(at.clientY - box.top, hover.offsetHeight, box.height);
}

const refreshHover = coalesced(async () => {
  const frame = onScreen;
  const sight = await lookUp();
  if (frame === onScreen) showHover(sight);
});

for (const name of ["pointermove", "pointerdown", "pointerup", "pointerleave"]) {
  stage.addEventListener(name, (event) => {
    pointer = event.buttons || name === "pointerleave" ? null : event;
    refreshHover();
  });
}
