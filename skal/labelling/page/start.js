// Start the page in a tab of its own, talking to skal label --web.
import { mount } from "./page.js";

async function send(message) {
  try {
    const response = await fetch("api", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(message),
    });
    return response.ok ? await response.json() : { error: await response.text() };
  } catch {
    return { error: "skal does not answer, so that was not saved. Is it still running?" };
  }
}

mount(document.body, send, { alone: true });
