// A request that fails must never look as if it had been saved.
const trouble = document.getElementById("trouble");

function complain(text) {
  trouble.textContent = text;
  trouble.hidden = false;
}

document.addEventListener("htmx:afterRequest", ({ detail: { xhr, successful } }) => {
  if (successful) {
    trouble.hidden = true;
  } else if (xhr.status === 401) {
    complain("You have been signed out. Sign in again in another tab, then repeat your last step here.");
  } else if (xhr.status) {
    const page = new DOMParser().parseFromString(xhr.responseText, "text/html");
    complain(`That step failed. ${page.getElementById("reason")?.textContent ?? ""}`);
  }
});

document.addEventListener("htmx:sendError", () => {
  complain("The server cannot be reached, so what you see may be out of date. Try again.");
});

// Signing in again changes the token, and an open editor must still be able to save.
document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRFToken"] = document.cookie.match(/(?:^|; )csrftoken=([^;]*)/)?.[1];
  delete detail.parameters.csrfmiddlewaretoken;
});

document.addEventListener("submit", ({ submitter }) => {
  if (submitter?.dataset.busy) {
    const label = submitter.textContent;
    submitter.textContent = submitter.dataset.busy;
    submitter.disabled = true;
    addEventListener("pageshow", () => Object.assign(submitter, { textContent: label, disabled: false }));
  }
});

document.querySelector("[data-print]")?.addEventListener("click", () => print());
