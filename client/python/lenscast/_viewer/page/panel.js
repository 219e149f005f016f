// The side panel's lists and figures.
import { byId, element } from "./common.js";

const MOST_SESSIONS = 50;
const drawn = new Map();

// Rebuilding a list that has not changed would lose the focus, or close an open menu.
export function rebuild(id, content, children) {
  const text = JSON.stringify(content);
  if (drawn.get(id) !== text) byId(id).replaceChildren(...children());
  drawn.set(id, text);
}

// `choices` are [value, text].
export function showChips(id, choices, chosen, choose) {
  rebuild(id, choices, () =>
    choices.map(([value, text]) => element("button", text, { onclick: () => choose(value) })),
  );
  choices.forEach(([value], index) => (byId(id).children[index].ariaPressed = value === chosen));
}

export function showWorlds(choices, chosen, choose) {
  rebuild("world", choices, () => choices.map(([, text]) => element("option", text)));
  const menu = byId("world");
  const index = choices.findIndex(([value]) => value === chosen);
  if (menu.selectedIndex !== index && document.activeElement !== menu) menu.selectedIndex = index;
  menu.onchange = () => {
    choose(choices[menu.selectedIndex][0]);
    menu.blur(); // Or the keys that fly would pick worlds.
  };
}

export function showServer(stats, ownSession) {
  const workers = stats.workers.filter((worker) => worker.pid).length;
  byId("device").textContent =
    `${stats.device.name} · workers: ${workers} · sessions: ${stats.sessions}`;
  for (const name of ["pool", "memory"]) {
    const [used, limit] = [stats[`${name}_mb`], stats[`${name}_limit_mb`]];
    byId(name).value = used / limit || 0;
    byId(`${name}-text`).textContent = `${used.toFixed(1)} of ${limit.toFixed(0)} MB`;
  }
  rebuild("tiers", stats.tiers, () =>
    Object.entries(stats.tiers).map(([tier, count]) =>
      element("span", `${count}\n${tier}`, { className: count ? "used" : "" }),
    ),
  );
  const rows = stats.clients
    .slice(0, MOST_SESSIONS)
    .map(({ session, name, share, queue, streams }) => [
      `${session} ${session === ownSession ? "this viewer" : (name ?? "")}`,
      `${Math.round(share * 100)}%`,
      queue,
      streams,
    ]);
  rebuild("sessions", rows, () =>
    rows.map((cells) => {
      const row = element("tr", "");
      row.append(...cells.map((cell) => element("td", cell)));
      return row;
    }),
  );
}
