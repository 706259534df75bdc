// Requests, and what the page does while the service is away.

import { $ } from "./dom.js";

const PATIENCE = 8000;
const RETRY = 1500;

export const service = new EventTarget(); // fires "back" after an outage
export class Outage extends Error {}

async function send(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" } };
  const options = body && { ...post, body: JSON.stringify(body) };
  try {
    const response = await fetch(path, { ...options, signal: AbortSignal.timeout(PATIENCE) });
    if (response.status < 502) return [response, await response.json()];
  } catch (error) {
    if (error.name === "TimeoutError") throw new Outage("The service took too long to answer.");
  }
  throw new Outage("The service is not answering.");
}

async function awaitReturn(message) {
  if ($("#outage").textContent) return;
  $("#outage").textContent = `${message} This page will go on when it is back.`;
  $("#status").textContent = "";
  do await new Promise((resolve) => setTimeout(resolve, RETRY));
  while (!(await send("health").catch(() => false)));
  $("#outage").textContent = "";
  service.dispatchEvent(new Event("back"));
}

export async function ask(path, body) {
  const [response, answer] = await send(path, body).catch((outage) => {
    awaitReturn(outage.message);
    throw outage;
  });
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

/** For what the page cannot start without. */
export async function insist(path, body) {
  try {
    return await ask(path, body);
  } catch (error) {
    if (!(error instanceof Outage)) throw error;
    await new Promise((resolve) => service.addEventListener("back", resolve, { once: true }));
    return insist(path, body);
  }
}
