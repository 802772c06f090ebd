// Takes a patient's page off the screen once the session has ended. What was typed waits in this tab's memory, and
// nowhere else, for the same user to sign in again in another tab. Typing counts as activity.
const notice = document.querySelector("#session-ended");
const warning = document.querySelector("#idle-warning");
const main = document.querySelector("main");
const { address, user, minutes } = notice?.dataset ?? {};
const [TELL_EVERY_MS, WARNING_MS, PROBE_MS, KEPT_MS] = [30_000, 60_000, 8000, 4 * 3_600_000];
let toldAt = Date.now();
let dueAt = toldAt + minutes * 60_000;
let hasTyped = Boolean(main.querySelector("[data-focus], [data-typed]"));
let kept;

const tokens = () => document.querySelectorAll("[name=csrfmiddlewaretoken]");

function leave() {
  kept = null;
  dueAt = Infinity;
  main.replaceChildren();
  location.replace(location.pathname + location.search);
}

function lock() {
  if (kept) return;
  if (!hasTyped) return leave();
  for (const box of main.querySelectorAll("[type=password]")) box.value = "";
  kept = [...main.childNodes];
  dueAt = Date.now() + KEPT_MS;
  main.replaceChildren(notice.content.cloneNode(true));
  const button = main.querySelector("button");
  button.addEventListener("click", () => open(button.dataset.address));
  button.focus();
}

function goOn({ seconds_left, csrf_token }) {
  if (kept) {
    main.replaceChildren(...kept);
    kept = null;
  }
  dueAt = Date.now() + 1000 * seconds_left;
  for (const token of tokens()) token.value = csrf_token;
}

/** The server decides, since another tab may have been in use. A GET only asks; a POST says that someone is here. */
async function ask(method) {
  const headers = { "HX-Request": "true", "X-CSRFToken": tokens()[0].value };
  const answer = await fetch(address, { method, headers, signal: AbortSignal.timeout(PROBE_MS) }).catch(() => null);
  if (answer?.status === 403 && method === "POST") return ask("GET"); // someone has signed in since this page opened
  if (answer?.headers.has("HX-Refresh")) {
    lock();
    return "ended";
  }
  if (!answer?.ok) {
    if (Date.now() >= dueAt) lock();
    return answer ? "failed" : "unreached";
  }
  const session = await answer.json();
  if (String(session.user) !== user) {
    leave();
    return "ended";
  }
  goOn(session);
  return "open";
}

export const isSignedInPage = Boolean(notice);
/** "open", "ended", "failed" or "unreached". An ended session has been said. */
export const askAboutSession = () => ask("GET");

function watch() {
  setInterval(async () => {
    if (kept && Date.now() >= dueAt) leave();
    if (!kept && Date.now() >= dueAt - WARNING_MS) await ask("GET");
    warning.hidden = Boolean(kept) || Date.now() < dueAt - WARNING_MS;
  }, 5000);

  for (const name of ["keydown", "pointerdown", "wheel", "activity"]) {
    addEventListener(name, () => {
      if (kept || Date.now() - toldAt < TELL_EVERY_MS) return;
      toldAt = Date.now();
      warning.hidden = true;
      ask("POST");
    }, { passive: true });
  }
  main.addEventListener("input", ({ target }) => (hasTyped ||= Boolean(target.name) && !target.closest(".search")));

  // A request that got no answer may have been turned away because the session had ended.
  addEventListener("unanswered", askAboutSession);
  addEventListener("htmx:beforeOnLoad", (event) => {
    const { xhr } = event.detail;
    if (xhr.status === 403) askAboutSession();
    if (hasTyped && xhr.getResponseHeader("HX-Refresh")) {
      event.preventDefault();
      askAboutSession();
    }
  });

  const tabs = new BroadcastChannel("signed-in");
  tabs.addEventListener("message", () => kept && askAboutSession());
  tabs.postMessage("");
  if (main.querySelector("[data-close]")) close();
}

if (isSignedInPage) watch();
