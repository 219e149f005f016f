// The selected object's outline, on a canvas of its own so that the picture stays as it was drawn.
import { byId, post } from "./common.js";
import { selected } from "./objects.js";

const COLOR = "#ffb12e";
const OUTLINE_PIXELS = 2; // Of the screen.
const canvas = byId("highlight");

export async function maskIn(frame) {
  const name = selected;
  if (!frame || name === null) return { name };
  const image = await post("mask", { on_screen: frame.number, name })
    .then((response) => response.blob())
    .then((file) => (file.size ? createImageBitmap(file) : null))
    .catch(() => null); // The frame has left the screen, and the next brings its own mask.
  return { name, image };
}

export const isOfSelection = (mask) => mask.name === selected;

export function show({ image }, magnification) {
  [canvas.width, canvas.height] = [image?.width ?? 0, image?.height ?? 0];
  if (!image) return;
  const context = canvas.getContext("2d");
  const reach = Math.ceil(OUTLINE_PIXELS / magnification);
  for (const x of [-reach, 0, reach])
    for (const y of [-reach, 0, reach]) context.drawImage(image, x, y);
  context.globalCompositeOperation = "source-in";
  context.fillStyle = COLOR;
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.globalCompositeOperation = "destination-out"; // A pass's colours mean something.
  context.drawImage(image, 0, 0);
  image.close();
}
