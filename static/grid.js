// The embryo grid: spreadsheet keys, changes to several rows, and each grade's meaning as it is typed.
const form = document.querySelector("#grid");
const table = form.querySelector("table");
const toolbar = form.querySelector(".ticked-rows");
const rows = [...table.tBodies[0].rows];
const NARROWEST_CELL = 4;
// A closed list would change its value on these.
const JUMPS = ["Home", "End", "PageUp", "PageDown"];

/** The next control in a direction, past any cells that have none. */
function neighbour(cell, down, right) {
  const next = rows[cell.parentElement.sectionRowIndex + down]?.cells[cell.cellIndex + right];
  return next && (next.querySelector("input, select") ?? neighbour(next, down, right));
}

function direction({ key, shiftKey, altKey, target }) {
  if (altKey) return;
  const isText = target.type === "text";
  const isWhole = isText && target.selectionEnd - target.selectionStart === target.value.length && !shiftKey;
  if (key === "Enter") return [shiftKey ? -1 : 1, 0];
  if (key === "ArrowDown") return [1, 0];
  if (key === "ArrowUp") return [-1, 0];
  if (key === "ArrowLeft" && (!isText || isWhole || target.selectionEnd === 0)) return [0, -1];
  if (key === "ArrowRight" && (!isText || isWhole || target.selectionStart === target.value.length)) return [0, 1];
}

form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    form.requestSubmit();
    return;
  }
  if (event.target.matches("select") && JUMPS.includes(event.key)) event.preventDefault();
  if (toolbar.contains(event.target) && event.key.startsWith("Arrow") && !event.altKey) event.preventDefault();
  const move = event.target.matches("td :is(input, select)") && direction(event);
  if (!move) return;
  event.preventDefault();
  const next = neighbour(event.target.closest("td"), ...move);
  next?.focus();
  next?.select?.();
});

const tickOf = (row) => row.querySelector("[type=checkbox]");
const listIn = (row, column) => row.querySelector(`select[data-column=${column}]`);
const isGraded = (row) => [...row.querySelectorAll("[type=text]")].some((cell) => cell.value.trim());
const isInCulture = (row) => listIn(row, "storage")?.value === "in_culture" && !row.matches(".stopped");
const ticked = () => rows.filter((row) => tickOf(row).checked);

function showTicks(done = "") {
  const count = ticked().length;
  toolbar.disabled = count === 0;
  toolbar.querySelector("output").value = count ? `${count} ticked${done}` : "Tick rows to change several at once";
}

table.addEventListener("change", ({ target }) => {
  if (target.type !== "checkbox") return;
  if (table.tHead.contains(target)) {
    for (const row of rows) {
      tickOf(row).checked = target.checked && isGraded(row) && isInCulture(row);
    }
  }
  showTicks();
});

function setTicked({ dataset, value }) {
  const lists = ticked().filter(isGraded).map((row) => listIn(row, dataset.column)).filter(Boolean);
  for (const list of lists) list.value = value;
  unsaved = true;
  showTicks(`, ${lists.length} set. Not saved yet`);
}

toolbar.addEventListener("click", ({ target }) => target.matches("button") && setTicked(target));
toolbar.addEventListener("change", ({ target }) => {
  if (target.value) setTicked(target);
  target.value = "";
});

table.addEventListener("input", ({ target }) => {
  if (target.type === "text") target.size = Math.max(NARROWEST_CELL, target.value.length);
});

table.addEventListener("change", async ({ target }) => {
  if (target.type !== "text") return;
  const cell = target.closest("td");
  const grade = target.value.trim();
  let reading = {};
  if (grade) {
    const body = new URLSearchParams({ grade, csrfmiddlewaretoken: form.csrfmiddlewaretoken.value });
    reading = await fetch(table.tHead.rows[0].cells[cell.cellIndex].dataset.reader, { method: "POST", body })
      .then((response) => response.json())
      .catch(() => {
        dispatchEvent(new Event("unanswered"));
        return { problem: "Not checked: the server did not answer." };
      });
  }
  if (target.value.trim() !== grade) return;
  const meaning = cell.parentElement.querySelector(".meaning");
  meaning.textContent = reading.problem ?? reading.meaning ?? "";
  meaning.classList.toggle("problem", Boolean(reading.problem));
  target.ariaInvalid = reading.problem ? "true" : null;
});

let unsaved = Boolean(form.querySelector("[data-focus]"));
form.addEventListener("input", ({ target }) => (unsaved ||= Boolean(target.name)));
form.addEventListener("formdata", () => (unsaved = false));
addEventListener("beforeunload", (event) => unsaved && form.isConnected && event.preventDefault());
