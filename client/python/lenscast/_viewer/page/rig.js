// Where the camera is, and the keys that say so. What is drawn is exactly what is copied.

const Z = [0, 0, 1];
const LEAST_TILT = 0.01; // Radians from straight up or down.
const LONGEST_SIDE = 2048;

const add = (a, b, times = 1) => a.map((value, i) => value + times * b[i]);
const scale = (a, times) => a.map((value) => value * times);
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = (a, b) =>
  [0, 1, 2].map((i) => a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3]);
const unit = (a) => scale(a, 1 / Math.hypot(...a));
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const rounded = (a, digits) => a.map((value) => Number(value.toFixed(clamp(digits, 0, 15))));

function rotated(a, axis, angle) {
  const along = scale(axis, dot(a, axis));
  return add(add(along, add(a, along, -1), Math.cos(angle)), cross(axis, a), Math.sin(angle));
}

// A named camera's keys without its placing, and with a field of view if that says it all.
function opticsOf({ pose, parent, link, near, far, K, ...optics }) {
  const [[fx, skew, cx], [, fy, cy]] = K;
  const centred = cx === (optics.width - 1) / 2 && cy === (optics.height - 1) / 2;
  if (optics.lens || skew || fx !== fy || !centred) return { ...optics, K };
  const degrees = (360 / Math.PI) * Math.atan(optics.width / 2 / fx);
  return { ...optics, fov_x_deg: Number(degrees.toFixed(6)) };
}

export class Rig {
  window = [640, 480];

  constructor() {
    this.reset();
  }

  reset() {
    [this.eye, this.target, this.up] = [[1, -1.5, 0.9], [0, 0, 0], Z];
    this.optics = { fov_x_deg: 50 }; // Without a size, the picture fills the window.
    this.range = {};
  }

  get distance() {
    return Math.hypot(...add(this.target, this.eye, -1));
  }

  get axes() {
    const forward = unit(add(this.target, this.eye, -1));
    const right = unit(cross(forward, this.up));
    return { forward, right, down: cross(forward, right) };
  }

  get lens() {
    const shrink = Math.min(1, LONGEST_SIDE / Math.max(...this.window));
    const [width, height] = this.window.map((side) => Math.max(1, Math.round(side * shrink)));
    return { width, height, ...this.optics };
  }

  get focalLength() {
    const { K, width, fov_x_deg } = this.lens;
    return K ? K[0][0] : width / 2 / Math.tan((fov_x_deg * Math.PI) / 360);
  }

  keys() {
    const order = Math.floor(Math.log10(this.distance));
    const keys = {
      ...this.lens,
      eye: rounded(this.eye, 4 - order),
      target: rounded(this.target, 4 - order),
    };
    if (this.up !== Z) keys.up = rounded(this.up, 6);
    const near = this.range.near ?? Math.min(0.01, Number(`1e${order - 1}`));
    const far = this.range.far ?? Math.max(10000, Number(`1e${order + 2}`));
    return { ...keys, ...(near !== 0.01 && { near }), ...(far !== 10000 && { far }) };
  }

  // Takes over a camera, whose pose is in the world, and turns about a point `distance` ahead.
  adopt(camera, pose, distance) {
    const [right, down, forward, eye] = [0, 1, 2, 3].map((i) =>
      pose.slice(0, 3).map((row) => row[i]),
    );
    const vertical = Math.abs(forward[2]) > Math.cos(LEAST_TILT);
    const level = Math.abs(right[2]) < 1e-6 && down[2] < 0;
    this.up = level || vertical ? Z : scale(down, -1);
    this.eye = eye;
    this.target = add(
      eye,
      vertical ? rotated(forward, right, -LEAST_TILT * Math.sign(forward[2])) : forward,
      distance,
    );
    this.optics = opticsOf(camera);
    this.range = {
      ...(camera.near !== 0.01 && { near: camera.near }),
      ...(camera.far !== 10000 && { far: camera.far }),
    };
  }

  fillWindow() {
    this.optics = { fov_x_deg: this.optics.fov_x_deg ?? 50 };
    this.range = {};
  }

  frame([low, high]) {
    const { width, height, lens } = this.lens;
    const radius = Math.hypot(...add(high, low, -1)) / 2 || 1;
    if (lens === "orthographic")
      this.#magnify(Math.min(width, height) / 2 / radius / this.focalLength);
    const halfAngle = Math.atan(Math.min(width, height) / 2 / this.focalLength);
    const { forward } = this.axes;
    this.target = scale(add(low, high), 0.5);
    this.eye = add(
      this.target,
      forward,
      -radius / (lens === "orthographic" ? 0.5 : Math.sin(halfAngle)),
    );
  }

  aimAt(point) {
    if (Math.hypot(...cross(unit(add(point, this.eye, -1)), this.up)) > LEAST_TILT / 2)
      this.target = point;
  }

  // Radians to the right and down: about the target, or with `inPlace` about the eye.
  turn(across, downwards, inPlace) {
    const { forward, right } = this.axes;
    const tilt = Math.acos(clamp(dot(forward, this.up), -1, 1));
    const pitch = clamp(tilt + downwards, LEAST_TILT, Math.PI - LEAST_TILT) - tilt;
    const sight = scale(rotated(rotated(forward, right, -pitch), this.up, -across), this.distance);
    if (inPlace) this.target = add(this.eye, sight);
    else this.eye = add(this.target, sight, -1);
  }

  // In pixels of the picture, so that what is at the target follows the pointer.
  pan(across, downwards) {
    const { right, down } = this.axes;
    const metres = (this.lens.lens === "orthographic" ? 1 : this.distance) / this.focalLength;
    this.#shift(add(scale(right, -across * metres), down, -downwards * metres));
  }

  zoom(factor) {
    if (this.lens.lens === "orthographic") this.#magnify(1 / factor);
    else this.eye = add(this.target, this.axes.forward, -clamp(this.distance * factor, 1e-4, 1e6));
  }

  // In distances to the target, so that the speed suits the scene.
  fly(rightwards, upwards, forwards) {
    const { forward, right } = this.axes;
    this.#shift(
      scale(add(add(scale(right, rightwards), this.up, upwards), forward, forwards), this.distance),
    );
  }

  #shift(step) {
    this.eye = add(this.eye, step);
    this.target = add(this.target, step);
  }

  #magnify(factor) {
    const [[fx, skew, cx], [, fy, cy], last] = this.optics.K;
    this.optics.K = [[fx * factor, skew * factor, cx], [0, fy * factor, cy], last];
  }
}

const spelled = (value) =>
  Array.isArray(value) ? `[${value.map(spelled).join(", ")}]` : JSON.stringify(value);

export const asJson = (keys) =>
  `{${Object.entries(keys)
    .map(([key, value]) => `"${key}": ${spelled(value)}`)
    .join(", ")}}`;

export const asPython = (keys) =>
  `lenscast.Camera(${Object.entries(keys)
    .map(([key, value]) => `${key}=${spelled(value)}`)
    .join(", ")})`;
