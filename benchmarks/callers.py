"""Users of a real server, one by one and all at once."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from typing import Any

import requests

CSRF = "b" * 32


class Caller(requests.Session):
    """One kept connection. It calls the API with a token, and pages as a signed-in browser."""

    def __init__(self, url: str, token: str, session: str) -> None:
        super().__init__()
        self.url, self.token, self.trust_env = url, token, False
        self.cookies.update({"sessionid": session, "csrftoken": CSRF})

    def call(self, method: str, path: str, body: Any = None, files: Any = None) -> Any:
        """The answer, with the `seconds` until its last byte."""
        is_api = path.startswith("/api/") and not path.endswith("/docs/")
        start = time.perf_counter()
        answer = self.request(
            method,
            self.url + path,
            headers={"Authorization": f"Bearer {self.token}"} if is_api else {"X-CSRFToken": CSRF},
            allow_redirects=False,
            files=files,
            **{"json" if is_api and not files else "data": body},
        )
        answer.seconds = time.perf_counter() - start
        return answer


def edit_at_once(callers: list[Caller], drafts: list[int], edits: list[list[str]]) -> list[Any]:
    """Caller `n` previews and saves each of their edits as rule `n + 1` of their draft.

    Every other one saves by the API. The answers to all previews and saves are returned.
    """
    together = Barrier(len(callers))

    def work(key: int, caller: Caller, draft: int, rules: list[str]) -> list[Any]:
        page, api, answers = f"/rule-sets/{draft}/edit/", f"/api/v1/rule-sets/{draft}/", []
        together.wait()
        for rule in rules:
            version = caller.call("GET", api).json()["version"]
            typed = {"key": key, "version": version, "as_text": "on", "text": rule}
            answers += [
                caller.call("POST", page, typed | {"do": "preview"}),
                caller.call("POST", page, typed | {"do": "save"})
                if key % 2
                else caller.call("PATCH", f"{api}rules/{key}/", {"version": version, "rule": rule}),
            ]
        return answers

    with ThreadPoolExecutor(len(callers)) as pool:
        done = pool.map(work, range(1, len(callers) + 1), callers, drafts, edits)
        return [answer for answers in done for answer in answers]
