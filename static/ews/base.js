// A request that fails must never look as if it had been saved.
const trouble = document.getElementById("trouble");

function complain(text) {
  trouble.textContent = text;
  trouble.hidden = false;
}

// Only a later step of the user's takes back the complaint about a step. What the page fetches by
// itself, polls and suggestions, takes back only its own.
const sentAt = new WeakMap();
let stepFailedAt = 0;

document.addEventListener("htmx:beforeSend", ({ detail }) => sentAt.set(detail.xhr, performance.now()));

document.addEventListener("htmx:afterRequest", ({ detail: { xhr, successful, requestConfig } }) => {
  const isPoll = requestConfig.verb === "get" && requestConfig.elt.tagName !== "BUTTON";
  if (!isPoll && requestConfig.elt.id !== "suggestions") {
    if (!successful) stepFailedAt = performance.now();
    else if (sentAt.get(xhr) >= stepFailedAt) stepFailedAt = 0;
  }
  if (successful) {
    if (!stepFailedAt) trouble.hidden = true;
  } else if (xhr.status === 401) {
    if (!isPoll) complain("You were signed out, so your last step was not done. Repeat it.");
  } else if (xhr.status) {
    const page = new DOMParser().parseFromString(xhr.responseText, "text/html");
    complain(`That step failed. ${page.getElementById("reason")?.textContent ?? ""}`);
  }
});

for (const failure of ["htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(failure, () => {
    complain("The server cannot be reached, so what you see may be out of date. Try again.");
  });
}

// Signing in again changes the token, and an open editor or form must still be able to save.
const csrfToken = () => document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1];

document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRFToken"] = csrfToken();
  delete detail.parameters.csrfmiddlewaretoken;
});

// One press sends a form once: a second would count another look, or start another job.
document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (event.defaultPrevented || form.method !== "post") return;
  if (form.ariaBusy) return event.preventDefault();
  if (form.csrfmiddlewaretoken && csrfToken()) form.csrfmiddlewaretoken.value = csrfToken();
  const label = submitter?.textContent;
  const release = () => {
    form.ariaBusy = null;
    if (submitter) submitter.textContent = label;
  };
  form.ariaBusy = "true";
  if (submitter?.dataset.busy) submitter.textContent = submitter.dataset.busy;
  addEventListener("pageshow", release, { once: true });
  if (!submitter?.dataset.busy) setTimeout(release, 3000); // A download leaves the page as it is.
});

document.querySelector("[data-print]")?.addEventListener("click", () => print());
