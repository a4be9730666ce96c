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
POSTGRES_ACCOUNT = {"user": "postgres"} if IS_ROOT else {}  # It refuses to run as root.


def wait_for(condition, seconds=180, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "Waited in vain."
        time.sleep(pause)
    return result


class Site(ExitStack):
    """One installation, driven as its users drive it. Leaving it ends its processes."""

    def __init__(self, folder, **environment):
        super().__init__()
        self.folder, self.headers = folder, {}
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
        return self.enter_context(running(command, log, env=self.environment)), log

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
            {"Authorization": f"Bearer {token}", "Content-Type": "application/json"} | self.headers,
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


def postgres_programs():
    debian = map(str, Path("/usr/lib/postgresql").glob("*/bin"))
    initdb = shutil.which("initdb", path=os.pathsep.join([*debian, os.environ["PATH"]]))
    return Path(initdb).parent if initdb else pytest.skip("PostgreSQL is not installed")


@contextmanager
def postgres_folder(user, password=None):
    """A folder whose `data` is a new cluster."""
    command = [postgres_programs() / "initdb", "--no-sync", "--encoding=UTF8", "--no-locale"]
    with tempfile.TemporaryDirectory() as folder:
        (secret := Path(folder, "password")).write_text(password or "")
        if IS_ROOT:
            shutil.chown(folder, "postgres")
            shutil.chown(secret, "postgres")
        command += ["--auth=scram-sha-256", f"--pwfile={secret}"] if password else ["--auth=trust"]
        command += [f"--username={user}", "data"]
        subprocess.run(command, check=True, capture_output=True, cwd=folder, **POSTGRES_ACCOUNT)
        with Path(folder, "data/postgresql.conf").open("a") as settings:
            settings.write("unix_socket_directories = ''\n")
        yield Path(folder)


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as address:
        yield address


@contextmanager
def postgres_server():
    """The address of a server of our own, without a database's name."""
    with postgres_folder("ews") as folder:
        port, log = free_port(), folder / "log"
        command = [postgres_programs() / "postgres", "-D", "data", "-p", str(port), "-F"]
        with running(command, log, cwd=folder, **POSTGRES_ACCOUNT):
            wait_for(lambda: "ready to accept connections" in log.read_text())
            yield f"postgres://ews@127.0.0.1:{port}"


def new_database(postgres, name=None):
    """Its address."""
    name = name or f"ews_{uuid.uuid4().hex}"
    with psycopg.connect(f"{postgres}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{postgres}/{name}"


@pytest.fixture
def redis(tmp_path):
    with redis_server(tmp_path) as address:
        yield address


@contextmanager
def redis_server(folder):
    if not shutil.which("redis-server"):
        pytest.skip("Redis is not installed")
    port, log = free_port(), folder / "redis.log"
    with running(["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""], log):
        wait_for(lambda: "Ready to accept" in log.read_text())
        yield f"redis://127.0.0.1:{port}"


@pytest.fixture
def hospital(tmp_path, postgres, redis):
    """A site on PostgreSQL and Redis. Its jobs wait until a test starts a worker."""
    servers = {"DATABASE_URL": new_database(postgres), "REDIS_URL": redis}
    with Site(tmp_path, **servers) as site:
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
def running(command, log, **options):
    with log.open("a") as output:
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


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
