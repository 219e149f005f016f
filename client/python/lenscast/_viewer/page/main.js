// What this tab looks at, and the two loops that fetch frames and the server's state.
import { ask, byId, coalesced, copyOnClick, post, setText, sleep } from "./common.js";
import { listen } from "./controls.js";
import * as dials from "./dials.js";
import * as moves from "./moves.js";
import * as objects from "./objects.js";
import { showChips, showServer, showWorlds } from "./panel.js";
import * as picture from "./picture.js";
import { asJson, asPython, Rig } from "./rig.js";

const PASSES = [
  "rgb",
  "depth",
  "instance",
  "semantic",
  "normal",
  "part",
  "distance",
  "object_coords",
  "flow",
  "flow_visible",
  "instance_color",
  "seen_instance",
  "seen_depth",
  "bounces",
  "rgb_noisy",
  "depth_noisy",
  "intensity",
];
const STATE_MS = 1000;
const CONTENTS_MS = 100; // The least time between two updates of the list and the joints.

const rig = new Rig();
const faults = { state: null, frame: null, action: null };
let world; // A shared world's name, null for the file, or undefined while there is none.
let cameras = new Map();
let named = null; // The scene's camera that is followed, until the user moves.
let pass = "rgb";
let version = 0;
let ready = false;
let edition = null; // Differs whenever the world has changed or been replaced.
let cameraBefore = null; // Before the user's last move.

const cameraKeys = () => cameras.get(named) ?? rig.keys();
const view = () => ({
  world,
  camera: named ?? rig.keys(),
  pass,
  photo: byId("photo").checked,
  version,
  move: moves.count,
  camera_before: flowCamera(),
});
const sendView = coalesced(async () => ready && !document.hidden && post("look", view()));

// Flow cannot lead to a camera that has gone, or to a lidar.
function flowCamera() {
  const keys = typeof cameraBefore === "string" ? cameras.get(cameraBefore) : cameraBefore;
  return keys && keys.lens !== "lidar" ? cameraBefore : null;
}

function report(kind, message) {
  faults[kind] = message;
  const text = faults.state ?? faults.frame ?? faults.action ?? "";
  setText(byId("fault"), text);
  byId("fault").hidden = !text;
}

function showChoices() {
  showChips(
    "passes",
    PASSES.map((name) => [name, name]),
    pass,
    (name) => {
      pass = name;
      objects.colorAs(pass);
      changed();
    },
  );
  const chosen = named ?? (rig.optics.width ? undefined : null);
  showChips(
    "cameras",
    [[null, "Free view"], ...[...cameras.keys()].map((name) => [name, name])],
    chosen,
    chooseCamera,
  );
  const degrees = rig.optics.fov_x_deg;
  Object.assign(byId("fov"), { disabled: !degrees, value: degrees ?? 0 });
  byId("fov-text").textContent = degrees ? `${Math.round(degrees)}°` : "–";
  byId("opacity").disabled = pass === "rgb";
  byId("opacity-text").textContent = `${byId("opacity").value}%`;
  setText(byId("camera-text"), asJson(cameraKeys()));
}

function changed() {
  version++;
  byId("stage").ariaBusy = true;
  showChoices();
  sendView();
}

function noteMove() {
  if (!moves.begins()) return;
  cameraBefore = named ?? rig.keys();
  report("action", null);
}

// Sets joints or the time. The view goes along, since flow must know which move the edit is of.
async function edit(action, request) {
  changed();
  await post(action, { ...view(), ...request }).catch((error) => report("action", error.message));
  changed(); // A frame of this version is sure to show the edit.
}

const refreshContents = coalesced(async () => {
  if (!ready) return;
  await objects.refresh();
  await dials.refresh();
  await sleep(CONTENTS_MS);
});

function move(change) {
  noteMove();
  named = null;
  change(rig);
  changed();
}

function chooseCamera(name) {
  if (name === null) return move(() => rig.fillWindow());
  noteMove();
  named = name;
  rig.adopt(cameras.get(name), cameras.get(name).pose, rig.distance);
  changed();
}

// Keeps the rig where the named camera is, turning about what is in the middle of its picture.
async function shadowNamedCamera() {
  const [asked, frame] = [version, picture.onScreen];
  if (!cameras.has(named)) return;
  const { width, height, pose } = frame.camera;
  const middle = await picture.probe(frame, [width >> 1, height >> 1]);
  if (asked === version)
    rig.adopt(cameras.get(named), pose, Math.abs(middle?.depth) || rig.distance);
}

// One object, or with null all.
async function frameObjects(name) {
  byId("stage").ariaBusy = true;
  const { bounds } = await ask("bounds", { world, name }).finally(changed);
  if (bounds) move(() => rig.frame(bounds));
}

async function chooseWorld(name) {
  [world, named, ready] = [name, null, false];
  picture.clear();
  objects.showWorld(world);
  dials.showWorld(world);
  changed();
  const state = await ask("state", { world });
  if (world !== name) return;
  cameras = new Map(state.cameras);
  rig.reset();
  if (cameras.size) chooseCamera(state.cameras[0][0]);
  else await frameObjects(null);
  [ready, cameraBefore] = [true, null];
  moves.forget();
  changed();
  refreshContents();
}

async function refreshState() {
  const asked = world;
  const state = await ask("state", { world });
  if (asked !== world) return;
  const worlds = [
    ...(state.file ? [[null, state.file]] : []),
    ...state.worlds.map((name) => [name, `${name} (shared)`]),
  ];
  cameras = new Map(state.cameras);
  if (!ready && worlds.length) {
    const wanted = [world, state.first_world, "default", worlds[0][0]];
    await chooseWorld(wanted.find((name) => worlds.some(([value]) => value === name)));
  } else if (named !== null && !cameras.has(named)) {
    move(() => {});
  }
  document.title = `${world ?? state.file ?? "No world"} · Lenscast`;
  showWorlds(worlds, world, (name) =>
    chooseWorld(name).catch((error) => report("state", error.message)),
  );
  showChoices();
  showServer(state.stats, state.session);
  // A filter may still be catching up with labels that changed earlier.
  if (state.edition !== edition || byId("filter").value) refreshContents();
  edition = state.edition;
  if (!worlds.length)
    throw new Error(
      "This server has no shared world yet. One will show here when a client makes it.",
    );
  if (world === null && state.fault)
    throw new Error(`${state.fault}\nShowing the last scene that loaded.`);
}

async function fetchFrame() {
  const asked = world;
  const response = await post("frame", { ...view(), on_screen: picture.onScreen?.number ?? 0 });
  const packet = await response.arrayBuffer();
  if (!packet.byteLength || !ready) return;
  const revision = picture.onScreen?.revision;
  await picture.show(packet);
  if (picture.onScreen?.revision !== revision) refreshContents();
  if (asked === world) await shadowNamedCamera();
  byId("stage").ariaBusy = picture.onScreen?.version !== version;
}

// A hidden tab asks for nothing.
async function repeat(kind, work, wanted, pauseMs) {
  for (;;) {
    while (document.hidden || !wanted()) await sleep(document.hidden ? 250 : 20);
    try {
      await work();
      report(kind, null);
      if (pauseMs) await sleep(pauseMs);
    } catch (error) {
      report(kind, error.message);
      await sleep(STATE_MS);
    }
  }
}

const frameOrReport = (name) =>
  frameObjects(name).catch((error) => report("action", error.message));

copyOnClick("copy-json", () => asJson(cameraKeys()));
copyOnClick("copy-python", () => asPython(cameraKeys()));
byId("frame-all").onclick = () => frameOrReport(null);
byId("fov").oninput = (event) => move(() => (rig.optics.fov_x_deg = Number(event.target.value)));
byId("photo").onchange = changed;
byId("opacity").oninput = () => {
  picture.paint();
  showChoices();
};
new ResizeObserver(([{ contentRect }]) => {
  rig.window = [contentRect.width, contentRect.height];
  if (rig.optics.width) return;
  cameraBefore = null; // It has the old size.
  moves.forget();
  changed();
}).observe(byId("stage"));
window.onpagehide = () => post("leave").catch(() => {});
document.onvisibilitychange = () => document.hidden && window.onpagehide();

listen(move, objects.select);
objects.listen({
  onSelect: () => {
    report("action", null);
    picture.refreshHighlight();
    dials.refresh();
  },
  frame: frameOrReport,
});
dials.listen({ noteMove, edit });
repeat("state", refreshState, () => true, STATE_MS);
repeat("frame", fetchFrame, () => ready, 0);
