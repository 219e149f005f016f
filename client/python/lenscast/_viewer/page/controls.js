// Pointer and keys. `move(change)` applies a change to the rig and draws the result.
// `select(name)` selects an object, or with null none.
import { byId } from "./common.js";
import { lookUp, magnification, onScreen } from "./picture.js";

const RADIANS_PER_PIXEL = 0.005;
const CLICK_PIXELS = 3; // A pointer that strays less has not been dragged.
const FLIGHT = {
  KeyW: [0, 0, 1],
  KeyS: [0, 0, -1],
  KeyA: [-1, 0, 0],
  KeyD: [1, 0, 0],
  KeyE: [0, 1, 0],
  KeyQ: [0, -1, 0],
};
const HINTS = {
  orbit: "Drag: orbit · Right-drag: pan · Wheel: zoom · Click: select · Double-click: aim",
  fly: "Drag: look around · WASD: move · Q, E: down, up · Shift: faster · Wheel: forwards",
};

let mode;

function setMode(chosen) {
  mode = chosen;
  for (const name in HINTS) byId(name).ariaPressed = name === mode;
  byId("hints").textContent = HINTS[mode];
}

function listenToPointer(move, select) {
  const stage = byId("stage");
  let last = null;
  let dragged = false;
  stage.onpointerdown = (event) => {
    if (event.target === byId("fault")) return;
    stage.setPointerCapture(event.pointerId);
    [last, dragged] = [event, false];
  };
  stage.onclick = async (event) => {
    if (dragged || event.target === byId("fault")) return;
    const { pixel, found } = await lookUp(onScreen, event);
    if (found || !pixel) select(found?.object ?? null);
  };
  stage.onlostpointercapture = () => {
    last = null;
    stage.classList.remove("dragging");
  };
  stage.onpointermove = (event) => {
    if (last?.pointerId !== event.pointerId) return;
    const [across, down] = [event.clientX - last.clientX, event.clientY - last.clientY];
    if (Math.hypot(across, down) <= (dragged ? 0 : CLICK_PIXELS)) return;
    [last, dragged] = [event, true];
    stage.classList.add("dragging");
    move((rig) => {
      const zoom = magnification(rig.lens);
      if (event.buttons > 1 || (event.shiftKey && mode === "orbit"))
        rig.pan(across / zoom, down / zoom);
      else rig.turn(across * RADIANS_PER_PIXEL, down * RADIANS_PER_PIXEL, mode === "fly");
    });
  };
  stage.oncontextmenu = (event) => event.preventDefault();
  stage.ondblclick = async (event) => {
    const { found } = await lookUp(onScreen, event);
    if (found?.point) move((rig) => rig.aimAt(found.point));
  };
  stage.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const amount = event.deltaY * (event.deltaMode ? 0.04 : 0.0012);
      move((rig) => (mode === "fly" ? rig.fly(0, 0, -amount) : rig.zoom(Math.exp(amount))));
    },
    { passive: false },
  );
}

function listenToKeys(move, select) {
  const held = new Set();
  let fast = false;
  let flownAt = null;
  function fly() {
    const now = performance.now();
    const step = (Math.min(now - flownAt, 100) / 1000) * (fast ? 2.5 : 0.6);
    for (const code of held) move((rig) => rig.fly(...FLIGHT[code].map((way) => way * step)));
    flownAt = held.size ? now : null;
    if (held.size) requestAnimationFrame(fly);
  }
  window.onkeydown = (event) => {
    fast = event.shiftKey;
    if (event.code === "Escape") select(null);
    const typing = event.target.matches("select, [type=search], [type=number]");
    if (event.ctrlKey || event.metaKey || event.altKey || typing) return;
    if (event.code === "KeyF")
      byId(byId("frame-selected").disabled ? "frame-all" : "frame-selected").click();
    if (!FLIGHT[event.code]) return;
    held.add(event.code);
    if (flownAt === null) {
      flownAt = performance.now() - 16;
      fly();
    }
  };
  window.onkeyup = (event) => {
    fast = event.shiftKey;
    held.delete(event.code);
  };
  window.onblur = () => held.clear();
}

export function listen(move, select) {
  for (const name in HINTS) byId(name).onclick = () => setMode(name);
  setMode("orbit");
  listenToPointer(move, select);
  listenToKeys(move, select);
}
