"""Real processes for end-to-end tests: the `ews` command, PostgreSQL, Redis and Chromium."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg
import pytest

IS_ROOT = hasattr(os, "geteuid") and os.geteuid() == 0


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "Waited in vain."
        time.sleep(0.05)
    return result


class Site(ExitStack):
    """One installation, driven as its users drive it. Leaving it ends its processes."""

    def __init__(self, folder, **environment):
        super().__init__()
        self.folder = folder
        inherited = {k: v for k, v in os.environ.items() if k not in ("DATABASE_URL", "REDIS_URL")}
        self.environment = inherited | {"EWS_DATA_DIR": str(folder / "data"), **environment}
        self.command = [sys.executable, str(Path(__file__).parents[1] / "manage.py")]

    def run(self, *arguments, check=True):
        done = subprocess.run(
            [*self.command, *map(str, arguments)],
            env=self.environment,
            capture_output=True,
            text=True,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def add_user(self, name, role, *cohorts):
        """Their password and their token."""
        output = self.run(
            "add_user", name, "--role", role, "--token", *(f"--cohort={c}" for c in cohorts)
        )
        password = re.search(r"Password: (\S+)", output.stdout)
        return password and password[1], output.stdout.split()[-1]

    def start(self, *arguments):
        """The process, and the file that takes its output."""
        log = self.folder / f"{arguments[0]}-{uuid.uuid4().hex}.log"
        command = [*self.command, *map(str, arguments)]
        return self.enter_context(_process(command, log, env=self.environment)), log

    def serve(self, command="serve", port=0):
        self.server, log = self.start(command, "--port", port)

        def address():
            self.output = log.read_text()
            assert self.server.poll() is None, self.output
            return re.search(r"Serving on (\S+)/ ", self.output)

        self.url, self.log = wait_for(address)[1], log
        return self

    def call(self, token, path, body=None, method=None):
        """The status and the JSON of an API call."""
        request = urllib.request.Request(
            f"{self.url}/api/v1/{path}",
            None if body is None else json.dumps(body).encode(),
            {"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
            method=method,
        )
        try:
            answer = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
        except urllib.error.HTTPError as error:
            answer = error
        with answer:
            return answer.status, json.load(answer)


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as site:
        yield site


@pytest.fixture(scope="session")
def postgres():
    """The address of a server of our own, without a database's name."""
    debian = map(str, Path("/usr/lib/postgresql").glob("*/bin"))
    initdb = shutil.which("initdb", path=os.pathsep.join([*debian, os.environ["PATH"]]))
    if not initdb:
        pytest.skip("PostgreSQL is not installed")
    account = {"user": "postgres"} if IS_ROOT else {}  # PostgreSQL refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if IS_ROOT:
            shutil.chown(folder, "postgres")
        data, port = f"{folder}/data", _free_port()
        subprocess.run(
            [
                initdb,
                "--no-sync",
                "--auth=trust",
                "--username=ews",
                "--encoding=UTF8",
                "--no-locale",
                data,
            ],
            check=True,
            capture_output=True,
            cwd=folder,
            **account,
        )
        command = [
            Path(initdb).with_name("postgres"),
            "-D",
            data,
            "-p",
            str(port),
            "-k",
            folder,
            "-F",
        ]
        log = Path(folder, "log")
        with _process(command, log, cwd=folder, **account):
            wait_for(lambda: "ready to accept connections" in log.read_text())
            yield f"postgres://ews@127.0.0.1:{port}"


@pytest.fixture
def redis(tmp_path):
    if not shutil.which("redis-server"):
        pytest.skip("Redis is not installed")
    port, log = _free_port(), tmp_path / "redis.log"
    with _process(["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""], log):
        wait_for(lambda: "Ready to accept" in log.read_text())
        yield f"redis://127.0.0.1:{port}"


@pytest.fixture
def hospital(tmp_path, postgres, redis):
    """A site on PostgreSQL and Redis. Its jobs wait until a test starts a worker."""
    name = f"ews_{uuid.uuid4().hex}"
    with psycopg.connect(f"{postgres}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    with Site(tmp_path, DATABASE_URL=f"{postgres}/{name}", REDIS_URL=redis) as site:
        yield site


@pytest.fixture(scope="module")
def browser():
    """By module, since Django's ORM refuses to work while Playwright's event loop runs."""
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


@contextmanager
def _process(command, log, **options):
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT, **options)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
