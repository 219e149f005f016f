// Sliders for a robot's joints and for the world's time. In a shared world they only show values.
import { ask, byId, coalesced, copyOnClick, element, setText } from "./common.js";
import * as objects from "./objects.js";
import { rebuild } from "./panel.js";

const STEP_S = 1 / 30;
const USUAL_SPAN_S = 10; // Of the time's slider, where no clip suggests one.

let world;
let robot = null;
let joints = [];
let time = 0;
let handlers;
const waiting = new Map(); // Edits that are not yet sent. A later one of the same dial replaces it.
let edits = 0; // Rises with each one. An answer that was asked for before the last is out of date.
let sending = false;

const rounded = (value, digits) => Number(value.toFixed(digits));

const send = coalesced(async () => {
  sending = true;
  for (const [key, [action, request]] of waiting) {
    waiting.delete(key);
    await handlers.edit(action, request);
  }
  sending = false;
  edits++;
  refresh();
});

function edit(key, action, request) {
  handlers.noteMove();
  waiting.set(key, [action, request]);
  edits++;
  send();
}

function setJoint(name, value) {
  if (!Number.isFinite(value)) return;
  joints.find((joint) => joint.name === name).value = value;
  edit(`joint ${name}`, "pose", { robot, joints: { [name]: value } });
  draw();
}

function setTime(seconds) {
  if (!Number.isFinite(seconds)) return;
  time = seconds;
  edit("time", "time", { time });
  draw();
}

function showValue(slider, field, value, [min, max], disabled) {
  Object.assign(slider, { min, max, value, disabled });
  field.disabled = disabled;
  if (document.activeElement !== field) field.value = rounded(value, 5);
}

function connect(slider, field, set) {
  // Four digits are finer than a pixel of the slider, and rounding must not pass a limit.
  slider.oninput = () => {
    const [min, max] = [slider.min, slider.max].map(Number);
    const digits = Math.min(Math.max(3 - Math.floor(Math.log10(max - min)), 0), 15);
    set(Math.min(Math.max(rounded(slider.valueAsNumber, digits), min), max));
  };
  field.onchange = () => set(field.valueAsNumber);
  field.onblur = draw;
}

function jointRow({ name, type, mimics }) {
  const row = element("div", "", { className: "dial joint" });
  const slider = element("input", "", { type: "range", step: "any", ariaLabel: name });
  const field = element("input", "", { type: "number", step: "any", ariaLabel: name });
  const unit = element("span", type === "prismatic" ? "m" : "rad");
  row.append(element("span", name, { title: name }), element("small", ""), slider, field, unit);
  if (mimics) row.append(element("span", `follows ${mimics}`, { className: "follows" }));
  connect(slider, field, (value) => setJoint(name, value));
  return row;
}

function showJoint(row, { type, value, lower, upper, mimics }) {
  const [, limits, slider, field] = row.children;
  const limited = lower !== undefined && upper !== undefined;
  const reach = Math.max(type === "prismatic" ? 1 : Math.PI, Math.abs(value));
  const range = limited ? [lower, upper] : [-reach, reach];
  showValue(slider, field, value, range, world !== null || mimics !== undefined);
  const unlimited = type === "continuous" ? type : "no limits";
  setText(limits, limited ? range.map((end) => rounded(end, 3)).join(" to ") : unlimited);
  const beyond = value < lower || value > upper;
  const degrees = type === "prismatic" ? "" : `, ${rounded((value * 180) / Math.PI, 1)}°`;
  row.classList.toggle("beyond", beyond);
  row.title = `${type}${degrees}${beyond ? ", beyond its limits" : ""}`;
}

function draw() {
  const shared = world !== null;
  byId("robot").hidden = !joints.length;
  setText(byId("robot-name"), robot ?? "");
  const kinds = joints.map(({ name, type, mimics }) => [name, type, mimics]);
  rebuild("joints", [robot, kinds], () => joints.map(jointRow));
  joints.forEach((joint, index) => showJoint(byId("joints").children[index], joint));
  const span = [Math.min(0, time), Math.max(objects.page.longest_clip_s || USUAL_SPAN_S, time)];
  showValue(byId("time-slider"), byId("time"), time, span, shared);
  for (const id of ["reset-joints", "earlier", "later"]) byId(id).disabled = shared;
  byId("read-only").hidden = !shared;
}

// Shows the selected robot, or else the one that was shown, or else the world's first.
export const refresh = coalesced(async () => {
  if (world === undefined) return;
  const asked = [world, edits];
  const names = [objects.selected, robot, objects.page.robots[0]].filter((name) => name);
  const answer = await ask("dials", { world, names });
  if (asked[0] !== world || asked[1] !== edits || sending) return;
  ({ robot, joints, time } = answer);
  draw();
});

export function showWorld(name) {
  [world, robot, joints] = [name, null, []];
  waiting.clear();
  draw();
}

// A mimic joint is left out, since it follows the one that is set.
function spelledJoints() {
  const own = joints.filter(({ mimics }) => mimics === undefined);
  return `{${own.map(({ name, value }) => `${JSON.stringify(name)}: ${value}`).join(", ")}}`;
}

export function listen(given) {
  handlers = given;
  connect(byId("time-slider"), byId("time"), setTime);
  byId("earlier").onclick = () => setTime(rounded(time - STEP_S, 12));
  byId("later").onclick = () => setTime(rounded(time + STEP_S, 12));
  byId("reset-joints").onclick = () => edit("reset", "pose", { robot, joints: null });
  copyOnClick("copy-joints", spelledJoints);
}
