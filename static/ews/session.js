// The server ends an idle session. This tells it of keys and clicks, warns before the end, and
// then takes patients off the screen, also when the server cannot be reached.
{
  const cover = document.getElementById("covered");
  const warning = document.getElementById("idle");
  const { user, seconds, url, signIn } = cover.dataset;
  const title = document.title;
  const WARNING_MS = Math.min(120_000, seconds * 250);
  const REPORT_MS = Math.min(60_000, seconds * 100);
  const RECHECK_MS = 5000;
  // A report sent beside a form could overwrite the message that the form leaves in the session.
  const SETTLE_MS = 1500;
  // By the wall clock, since timers stand still while a computer sleeps.
  let endsAt = Date.now() + seconds * 1000;
  let askedAt = Date.now();
  let activeSince = null;
  let isAsking = false;

  const end = () => {
    if (!cover.hidden) return;
    cover.replaceChildren(document.getElementById("cover").content.cloneNode(true));
    cover.hidden = false;
    document.body.classList.add("covered");
    document.title = "⚠ Signed out: no alerts shown";
    if (!document.querySelector("[data-unsaved], [data-typed]")) {
      location.replace(`${signIn}?ended&next=${encodeURIComponent(location.pathname + location.search)}`);
    }
  };

  const resume = () => {
    if (cover.hidden) return;
    cover.hidden = true;
    document.body.classList.remove("covered");
    document.title = title;
  };

  // Another tab may have kept the session going, ended it, or given it to someone else.
  const ask = async () => {
    if (isAsking) return;
    const method = activeSince && cover.hidden ? "POST" : "GET";
    [isAsking, activeSince, askedAt] = [true, null, Date.now()];
    try {
      const headers = { "HX-Request": "true", "X-CSRFToken": csrfToken() };
      const now = await (await fetch(url, { method, headers, signal: AbortSignal.timeout(10_000) })).json();
      endsAt = String(now.user) === user ? Date.now() + now.seconds * 1000 : 0;
    } catch {
      // The last known end stands.
    }
    isAsking = false;
    if (endsAt > Date.now()) resume();
    else end();
    warning.hidden = endsAt - Date.now() > WARNING_MS;
  };

  setInterval(() => {
    const left = endsAt - Date.now();
    const quiet = Date.now() - askedAt;
    const wasActive = activeSince && Date.now() - activeSince > SETTLE_MS;
    const isDue = left < WARNING_MS && (wasActive || quiet > RECHECK_MS || (left < 0 && cover.hidden));
    if (isDue || (wasActive && quiet > REPORT_MS)) ask();
  }, 500);

  for (const type of ["keydown", "pointerdown", "click", "wheel"]) {
    addEventListener(type, () => (activeSince ??= Date.now()), { capture: true, passive: true });
  }
  addEventListener("focus", ask);
  document.addEventListener("visibilitychange", () => document.hidden || ask());
  document.addEventListener("htmx:afterRequest", ({ detail }) => detail.xhr.status === 401 && ask());

  // A covered page must not poll in the name of whoever signs in next.
  document.addEventListener("htmx:beforeRequest", (event) => {
    if (!cover.hidden && event.detail.requestConfig.verb === "get") event.preventDefault();
  });

  document.addEventListener("input", ({ target }) => {
    const isWork = target.form?.matches("[method=post], [hx-post]") && !target.form.querySelector("[type=password]");
    if (isWork) target.form.dataset.typed = "";
  });
}
