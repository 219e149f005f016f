// The list of objects, and the selection. Only the rows in sight are fetched and drawn.
import { ask, byId, coalesced, element, setText } from "./common.js";

const ROW_PIXELS = 22;
const SPARE_ROWS = 15; // Fetched beyond each end of those in sight.
const MOST_ROWS = 200;
const TALLEST_PIXELS = 8e6; // Browsers limit an element's height.
const NOTHING = { total: 0, matching: 0, first: 0, rows: [], robots: [] };

const list = byId("objects");
let world;
let toReveal = null;
let byIds = false; // Swatches have the colours of the instance pass, or else the annotation's.
let onSelect = () => {};

export let page = NOTHING; // The latest answer, which also has the world's robots and clips.
export let selected = null;

const rowsInSight = () => Math.max(1, Math.floor(list.clientHeight / ROW_PIXELS));
const lastTop = () => Math.max(0, page.matching - rowsInSight());
const scrollRange = () => list.scrollHeight - list.clientHeight;
const topRow = () => Math.round((list.scrollTop / scrollRange()) * lastTop()) || 0;

function scrollTo(place) {
  const [top, count] = [topRow(), rowsInSight()];
  if (place >= top && place < top + count) return;
  const beside = { [top - 1]: top - 1, [top + count]: top + 1 }; // As with the arrow keys.
  const wanted = beside[place] ?? place - (count >> 1);
  list.scrollTop = (wanted / lastTop()) * scrollRange();
}

function emptyRow() {
  const row = element("div", "", { role: "option" });
  row.append(element("i", ""), element("span", ""), element("span", ""));
  return row;
}

// Rows are kept and filled anew, or a click that spans an update would be lost.
function draw() {
  const { total, matching, first, rows } = page;
  const [all, some] = [total, matching].map((count) => count.toLocaleString("en"));
  setText(byId("object-count"), matching === total ? all : `${some} of ${all}`);
  setText(byId("selected"), selected ?? "");
  byId("frame-selected").disabled = byId("deselect").disabled = selected === null;
  const top = topRow();
  if (rows.length && (top < first || top >= first + rows.length)) return; // They are on their way.
  const shown = rows.slice(top - first, top - first + rowsInSight());
  const box = byId("rows");
  while (box.children.length > shown.length) box.lastChild.remove();
  shown.forEach(({ name, id, label, visible, id_color, annotation_color }, index) => {
    const row = box.children[index] ?? box.appendChild(emptyRow());
    const [swatch, nameCell, labelCell] = row.children;
    const color = byIds ? id_color : annotation_color;
    swatch.style.backgroundColor = color ? `rgb(${color})` : "transparent";
    setText(nameCell, name);
    setText(labelCell, label ?? "");
    row.className = visible ? "" : "invisible";
    row.ariaSelected = name === selected;
    row.title = [
      name,
      `id: ${id}${visible ? "" : " (not visible)"}`,
      `label: ${label ?? "none"}`,
      `instance_color: ${annotation_color?.join(", ") ?? "none"}`,
    ].join("\n");
  });
}

export const refresh = coalesced(async () => {
  if (world === undefined) return;
  const [asked, filter, around] = [world, byId("filter").value, toReveal];
  const first = Math.max(0, topRow() - SPARE_ROWS);
  const count = Math.min(rowsInSight() + 2 * SPARE_ROWS, MOST_ROWS);
  const answer = await ask("objects", { world, filter, first, count, around, selected });
  if (asked !== world) return;
  page = answer;
  if (page.gone !== null && page.gone === selected) select(null);
  byId("extent").style.height = `${Math.min(page.matching * ROW_PIXELS, TALLEST_PIXELS)}px`;
  if (page.place !== null) scrollTo(page.place);
  if (around === toReveal) toReveal = null;
  list.ariaBusy = filter !== byId("filter").value;
  draw();
});

const selectedIndex = () => page.rows.findIndex(({ name }) => name === selected);

// Scrolls to the selected row: at once if it has been fetched, or else with the next answer.
function reveal() {
  const index = selectedIndex();
  toReveal = index < 0 ? selected : null;
  if (index >= 0) scrollTo(page.first + index);
}

export function select(name) {
  selected = name;
  reveal();
  draw();
  refresh();
  onSelect();
}

export function showWorld(name) {
  [world, page, list.scrollTop] = [name, NOTHING, 0];
  select(null);
}

export function colorAs(pass) {
  byIds = pass === "instance" || pass === "seen_instance";
  draw();
}

function selectNeighbour(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const index = selectedIndex();
  const row = page.rows[index < 0 ? topRow() - page.first : index + step];
  if (row) select(row.name);
}

const nameAt = (event) => event.target.closest("[role=option]")?.children[1].textContent ?? null;

export function listen(handlers) {
  ({ onSelect } = handlers);
  list.onclick = (event) => nameAt(event) !== null && select(nameAt(event));
  list.ondblclick = (event) => nameAt(event) !== null && handlers.frame(nameAt(event));
  list.onkeydown = byId("filter").onkeydown = selectNeighbour;
  list.onscroll = () => {
    draw();
    refresh();
  };
  new ResizeObserver(() => {
    // The sliders of a robot that was just selected may take its row's room.
    if (list.querySelector("[aria-selected=true]")) reveal();
    list.onscroll();
  }).observe(list);
  byId("filter").oninput = () => {
    [list.scrollTop, list.ariaBusy] = [0, true];
    refresh();
  };
  byId("frame-selected").onclick = () => handlers.frame(selected);
  byId("deselect").onclick = () => select(null);
}
