// Elements and requests. Text reaches the page only through textContent.

export const byId = (id) => document.getElementById(id);

export function element(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

const tab = crypto.randomUUID();

export async function post(action, request = {}) {
  const response = await fetch(action, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ tab, ...request }),
    keepalive: action === "leave",
  }).catch(() => {
    throw new Error("The viewer has stopped. Run lenscast view again, and open its new address.");
  });
  if (!response.ok) throw new Error((await response.text()).trim());
  return response;
}

export const ask = async (action, request) => (await post(action, request)).json();

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text; // Or a selection in it would go.
}

export function copyOnClick(id, content) {
  const button = byId(id);
  const text = button.textContent;
  button.onclick = async () => {
    button.textContent = await navigator.clipboard.writeText(content()).then(
      () => "Copied",
      () => "Not allowed",
    );
    setTimeout(() => (button.textContent = text), 1200);
  };
}

// Runs `work` one at a time; calls that come meanwhile lead to one more run.
export function coalesced(work) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    while (wanted) {
      wanted = false;
      await work().catch(() => {}); // The loop that fetches frames reports what lasts.
    }
    running = false;
  };
}
