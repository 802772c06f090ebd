// A request that fails says so at once, and leaves what was typed where it is.
import { askAboutSession, isSignedInPage } from "./session.js";

const trouble = document.querySelector("#trouble");
const [PROBE_MS, POST_MS, SENT_MS, DOWNLOAD_MS] = [8000, 60_000, 30_000, 1000];
const UNREACHED = "The server cannot be reached. Check the network.";
const FAILED = "The server could not do that. Tell your administrator if this goes on.";
let troubled;

function say(source, cause, consequence) {
  troubled = source;
  const words = `${cause} ${consequence}`;
  // A part that polls fails again and again, and a screen reader would repeat it.
  if (trouble.firstElementChild.textContent !== words) trouble.firstElementChild.textContent = words;
  trouble.hidden = false;
}

trouble.querySelector("button").addEventListener("click", () => (trouble.hidden = true));

// A form that is sent with no network, or no session, gives way to another page. So it waits for a sign of both.
async function probe(form) {
  if (isSignedInPage && form.closest("main")) return askAboutSession();
  const options = { method: "HEAD", cache: "no-store", signal: AbortSignal.timeout(PROBE_MS) };
  const answer = await fetch(document.querySelector("link[rel=icon]").href, options).catch(() => null);
  if (!answer) return "unreached";
  return answer.status >= 500 ? "failed" : "open";
}

let cleared;
addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (event.defaultPrevented || form === cleared) return;
  event.preventDefault();
  // A double click sends a form once. A download leaves its page in place, so it may be asked for again.
  if ("sending" in form.dataset) return;
  form.dataset.sending = "";
  trouble.hidden = true;
  const state = await probe(form);
  if (state !== "open") {
    delete form.dataset.sending;
    const cause = { unreached: UNREACHED, failed: FAILED }[state];
    return cause && say(form, cause, "Nothing was sent. What you typed is still here, so try again.");
  }
  cleared = form;
  form.requestSubmit(submitter?.isConnected ? submitter : null);
  cleared = null;
  setTimeout(() => delete form.dataset.sending, "download" in form.dataset ? DOWNLOAD_MS : SENT_MS);
});
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) for (const form of document.forms) delete form.dataset.sending;
});

addEventListener("htmx:configRequest", ({ detail }) => {
  if (detail.verb === "post") detail.timeout = POST_MS;
});

// A part with `data-if-failed` answers what was typed, so an older answer must not stay in it.
function livePartFailed(cause, { elt, target, requestConfig }) {
  if (target?.dataset.ifFailed) {
    const note = Object.assign(document.createElement("p"), { className: "problem" });
    note.textContent = target.dataset.ifFailed;
    target.replaceChildren(note);
  }
  const consequence =
    requestConfig.verb === "get"
      ? "This page is not up to date. Reload it if this message stays."
      : "Your last change is not shown, and may not be saved. What you typed is still here, so try again.";
  say(elt, cause, consequence);
}
addEventListener("htmx:sendError", ({ detail }) => livePartFailed(UNREACHED, detail));
addEventListener("htmx:timeout", ({ detail }) => livePartFailed(UNREACHED, detail));
addEventListener("htmx:responseError", ({ detail }) => livePartFailed(FAILED, detail));
addEventListener("htmx:beforeOnLoad", ({ detail }) => {
  if (detail.elt === troubled && detail.xhr.status < 400) trouble.hidden = true;
});
