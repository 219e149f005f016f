// Counts the user's moves. A new one may begin at each press, and after a pause of the wheel.

const WHEEL_PAUSE_MS = 400;
let pressed = true;
let wheeledAt = -Infinity;

export let count = 0;

// Call this for each change. It is true for the first of a move.
export function begins() {
  const first = pressed;
  if (first) count++;
  pressed = false;
  return first;
}

// Flow then has no move to lead back over.
export function forget() {
  count++;
  pressed = true;
}

const watch = (name, isPress) =>
  window.addEventListener(name, (event) => (pressed = isPress(event) || pressed), true);

watch("pointerdown", () => true);
watch("keydown", (event) => !event.repeat && event.key !== "Shift");
watch("wheel", ({ timeStamp }) => {
  const pause = timeStamp - wheeledAt;
  wheeledAt = timeStamp;
  return pause > WHEEL_PAUSE_MS;
});
