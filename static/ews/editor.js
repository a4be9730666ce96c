// The server reads, scores and draws the rule. This sends edits one at a time, so that a slow
// answer cannot overwrite a newer one, and looks after dragging and undo.
const byId = (id) => document.getElementById(id);
// Edits this close together, such as the digits of one number, are one step to undo.
const ONE_STEP_MS = 700;
let state = null;

function preview() {
  byId("editor").dataset.unsaved = "";
  byId("suggestions").classList.add("stale");
  state.waiting = state.sending;
  if (!state.sending) {
    state.sending = true;
    htmx.trigger("#preview", "preview");
  }
}

function positionsOf(dial) {
  return JSON.parse(dial.querySelector("svg")?.dataset.positions ?? "[]");
}

function describe(dial, index) {
  const [value, events, alerts] = positionsOf(dial)[index];
  const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
  const text = `At ${value}: ${counted(events, dial.dataset.event)}, ${counted(alerts, "alert")}`;
  dial.querySelector("output").textContent = text;
  return text;
}

function placeThumb(dial) {
  const positions = positionsOf(dial);
  const typed = parseFloat(byId(dial.dataset.for).value.replace(",", "."));
  if (!positions.length) return;
  const distances = positions.map(([value]) => Math.abs(value - typed));
  const index = Math.max(distances.indexOf(Math.min(...distances)), 0);
  const slider = dial.querySelector("input");
  dial.style.setProperty("--positions", positions.length);
  slider.max = positions.length - 1;
  slider.value = index;
  slider.setAttribute("aria-valuetext", describe(dial, index));
  if (distances[index] !== 0) dial.querySelector("output").textContent = "Drag the line, or point to see its effect";
}

function remember(text, isTyping) {
  if (!text || text === state.drafts[state.at]) return;
  const continues = isTyping && state.at > 0 && Date.now() - state.typedAt < ONE_STEP_MS;
  state.drafts.length = continues ? state.at : state.at + 1;
  state.at = state.drafts.push(text) - 1;
  state.typedAt = isTyping ? Date.now() : 0;
}

function travel(steps) {
  // From a half-finished edit, undo goes back to the last whole rule.
  const to = steps < 0 && !byId("draft").value ? state.at : state.at + steps;
  if (!state.drafts[to]) return;
  state.at = to;
  byId("undo").value = state.drafts[to];
  htmx.trigger("#undo", "travel");
}

function refresh(source) {
  const editor = byId("editor");
  if (editor !== state?.editor) state = editor && { editor, drafts: [], at: -1, typed: new Map() };
  if (!editor) return;
  remember(byId("draft").value, source?.id === "preview");
  byId("undo").ariaDisabled = state.at < 1 && Boolean(byId("draft").value);
  byId("redo").ariaDisabled = state.at >= state.drafts.length - 1;
  editor.querySelectorAll(".dial").forEach(placeThumb);
  if (state.at > 0) editor.dataset.unsaved = "";
  if (document.activeElement === document.body) byId("editor-title").focus({ preventScroll: true });
}

// An answer that redraws the fields knows nothing of what was typed while it was on its way.
function restoreTyping(action) {
  if (!["preview", "add"].includes(action)) return; // Other actions renumber the fields.
  for (const [id, { value, checked, caret }] of state.typed) {
    const field = byId(id);
    if (!field || (field.value === value && field.checked === checked)) continue;
    Object.assign(field, { value, checked });
    if (caret != null) field.setSelectionRange(caret, caret);
  }
}

// After a variable is picked, its threshold is the next thing to fill in.
function focusAfterPicking() {
  const value = state.picked && byId(state.picked.replace("subject", "value"));
  const active = document.activeElement;
  if (value && (active === document.body || active.id === state.picked)) value.focus();
  state.picked = null;
}

function pick(picker) {
  const value = byId(picker.id.replace("subject", "value"));
  if (value && picker.value !== picker.defaultValue && state.picked !== picker.id) value.value = "";
  state.picked = picker.id;
  // A redraw under a pressed button would swallow the click.
  if (state.isPressing) addEventListener("pointerup", () => setTimeout(() => state && preview()), { once: true });
  else preview();
}

for (const type of ["pointerdown", "pointerup", "pointercancel"]) {
  addEventListener(type, () => state && (state.isPressing = type === "pointerdown"), true);
}

document.addEventListener("htmx:beforeSend", ({ detail }) => {
  if (detail.elt.id !== "suggestions") state?.typed.clear();
});

document.addEventListener("htmx:afterRequest", ({ detail: { requestConfig } }) => {
  const source = requestConfig.elt;
  if (source.id === "suggestions") return source.classList.toggle("stale", Boolean(state?.sending));
  const wasOpen = state?.editor;
  if (wasOpen?.isConnected) {
    restoreTyping(requestConfig.parameters.do);
    if (source.id === "preview" && !state.waiting) focusAfterPicking();
  }
  refresh(source);
  if (!state || state.editor !== wasOpen) return;
  byId("suggestions").classList.add("stale");
  htmx.trigger("#suggestions", "suggest");
  if (source.id === "preview") {
    state.sending = false;
    if (state.waiting) preview();
  }
});

document.addEventListener("input", ({ target }) => {
  if (!target.closest("#fields")) return;
  if (target.type === "range") {
    const dial = target.closest(".dial");
    byId(dial.dataset.for).value = positionsOf(dial)[target.value][0];
    placeThumb(dial);
    target = byId(dial.dataset.for);
  }
  state.typed.set(target.id, { value: target.value, checked: target.checked, caret: target.selectionStart });
  if (!target.matches(".picker")) preview();
});

// A variable counts as chosen when it is picked or left, not at each letter of the search.
document.addEventListener("change", ({ target }) => target.matches(".picker") && target.isConnected && pick(target));

document.addEventListener("focusin", ({ target }) => target.matches(".picker") && target.select());

document.addEventListener("keydown", (event) => {
  if (!state) return;
  if (event.key === "Enter" && event.target.matches(".picker")) {
    event.preventDefault();
    pick(event.target);
  } else if (event.target.matches("#text, #why, #instruction")) {
    return; // Prose keeps the browser's own undo.
  } else if ((event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "z") {
    event.preventDefault();
    travel(event.shiftKey ? 1 : -1);
  }
});

document.addEventListener("click", ({ target }) => {
  if (target.matches("#undo, #redo")) travel(target.id === "undo" ? -1 : 1);
});

// The second click of a double click would land on whatever button the first one brought.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("article button, .toast button")) event.stopPropagation();
}, true);

document.addEventListener("pointermove", ({ target, offsetX, buttons }) => {
  if (!target.matches?.(".dial input") || buttons) return;
  describe(target.closest(".dial"), Math.max(0, Math.min(target.max, Math.round((offsetX / target.offsetWidth) * target.max))));
});

document.addEventListener("pointerout", ({ target }) => {
  if (target.matches?.(".dial input")) placeThumb(target.closest(".dial"));
});

addEventListener("beforeunload", (event) => {
  if (document.querySelector("#editor[data-unsaved]")) event.preventDefault();
});

// A link can open the page with a rule in the editor.
refresh();
