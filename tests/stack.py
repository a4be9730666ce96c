"""docker-compose.yml without Docker: its commands, variables and health checks, run natively.

Only places change: host names and ports become this machine's, and each process gets a data folder
of its own, as a container has.
"""

import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
import requests
import yaml

from tests import servers
from tests.servers import Site, wait_for

ROOT = Path(__file__).parents[1]
HOST = "ews.example.org"
SECRETS = ("EWS_SECRET_KEY", "POSTGRES_PASSWORD", "REDIS_PASSWORD")


def compose(**variables):
    """Docker Compose validates the file and fills it in, from example.env and the variables."""
    if not shutil.which("docker-compose"):
        pytest.skip("docker-compose is not installed")
    return subprocess.run(
        ["docker-compose", "--env-file", "example.env", "config"],
        cwd=ROOT,
        env={"PATH": os.environ["PATH"], **variables},
        capture_output=True,
        text=True,
    )


def filled_in():
    return {name: secrets.token_hex(32) for name in SECRETS} | {"EWS_HOST": HOST}


class Container:
    def __init__(self, stack, name, service):
        self.stack, self.service, self.port = stack, service, servers.free_port()
        self.folder = stack.folder / name
        self.folder.mkdir()
        self.log, self.options = self.folder / "log", {"cwd": self.folder}
        self.environment = {"PATH": stack.path} | {
            key: self.here(value) for key, value in service["environment"].items()
        }
        self.environment["EWS_DATA_DIR"] = str(self.folder / "data")

    def here(self, text):
        ports = {"8000": self.port, **self.stack.ports}
        text = re.sub(rf"\b({'|'.join(ports)})\b", lambda port: str(ports[port[0]]), text)
        text = re.sub(r"(?<=@)(postgres|redis)(?=:)|^0\.0\.0\.0$", "127.0.0.1", text)
        return text.replace("$$", "$")

    def start(self):
        command = list(map(self.here, self.service["command"]))
        self.process = self.stack.enter_context(
            servers.running(command, self.log, env=self.environment, **self.options)
        )
        return self

    def stop(self, how=signal.SIGKILL):
        self.process.send_signal(how)
        self.process.wait()
        shutil.rmtree(self.folder / "data", ignore_errors=True)

    @property
    def is_running(self):
        return self.process.poll() is None

    def is_healthy(self):
        kind, *test = map(self.here, self.service["healthcheck"]["test"])
        command = test if kind == "CMD" else ["sh", "-c", *test]
        return subprocess.run(command, env=self.environment, capture_output=True).returncode == 0

    def wait(self):
        def is_up():
            assert self.is_running, self.log.read_text()
            return self.is_healthy()

        wait_for(is_up, pause=0.3)

    def said(self, message):
        """Its log lines with that message."""
        lines = (line for line in self.log.read_text().split("\n")[:-1] if f'"{message}"' in line)
        return list(map(json.loads, lines))


class Stack(Site):
    """Calls go to the first web process, with what a proxy would add."""

    def up(self, replicas, **variables):
        """`replicas` overrides the file's number of processes, by service."""
        done = compose(**filled_in(), **variables)
        assert done.returncode == 0, done.stderr
        self.services = yaml.safe_load(done.stdout)["services"]
        programs = (Path(sys.executable).parent, servers.postgres_programs(), os.environ["PATH"])
        self.path = os.pathsep.join(map(str, programs))
        if not shutil.which("redis-server"):
            pytest.skip("Redis is not installed")
        self.ports = {"5432": servers.free_port(), "6379": servers.free_port()}
        self.containers = {
            name: [
                Container(self, f"{name}-{number}", service)
                for number in range(
                    replicas.get(name, service.get("deploy", {}).get("replicas", 1))
                )
            ]
            for name, service in self.services.items()
        }
        [self.postgres], [self.redis] = (
            self.containers.pop("postgres"),
            self.containers.pop("redis"),
        )
        self.webs, self.workers = self.containers["web"], self.containers["worker"]
        self.ours = [each for group in self.containers.values() for each in group]
        self._start_postgres()
        self.redis.start()
        for each in self.ours:
            each.start()
        self.mend()
        self.environment = self.webs[0].environment | {"EWS_DATA_DIR": str(self.folder / "data")}
        self.url = f"http://127.0.0.1:{self.webs[0].port}"
        self.headers = {"Host": HOST, "X-Forwarded-Proto": "https"}
        return self

    def _start_postgres(self):
        """As the image's entry point does."""
        given = self.postgres.environment
        user, password = given["POSTGRES_USER"], given["POSTGRES_PASSWORD"]
        folder = self.enter_context(servers.postgres_folder(user, password))
        given["PGDATA"] = str(folder / "data")
        self.postgres.options = {"cwd": folder, **servers.POSTGRES_ACCOUNT}
        self.postgres.start().wait()
        address = f"postgres://{user}:{password}@127.0.0.1:{self.ports['5432']}"
        servers.new_database(address, given["POSTGRES_DB"])
        self.callback(lambda: self.postgres.stop(signal.SIGINT))

    def mend(self):
        """Start what has stopped, as the restart policy does."""
        everyone = [self.postgres, self.redis, *self.ours]
        for each in everyone:
            if not each.is_running:
                each.start()
        for each in everyone:
            each.wait()

    def __exit__(self, *error):
        # All at once, and before the servers that they would otherwise look for.
        for each in getattr(self, "ours", []):
            each.process.terminate()
        return super().__exit__(*error)

    def serve(self):
        return self

    def request(self, method, path, web=0, headers=None, **options):
        with requests.Session() as session:
            session.trust_env = False
            return session.request(
                method,
                f"http://127.0.0.1:{self.webs[web].port}{path}",
                headers=self.headers | (headers or {}),
                allow_redirects=False,
                **options,
            )

    def sign_in(self, name, password):
        """The cookies. One process makes the form, and the last one takes it."""
        token = self.request("GET", "/sign-in/").cookies["csrftoken"]
        answer = self.request(
            "POST",
            "/sign-in/",
            web=-1,
            headers={"Origin": f"https://{HOST}"},
            cookies={"csrftoken": token},
            data={"username": name, "password": password, "csrfmiddlewaretoken": token},
        )
        assert answer.status_code == 302
        return answer.cookies.get_dict()

    def sql(self, statement, *values):
        with psycopg.connect(self.environment["DATABASE_URL"], autocommit=True) as database:
            cursor = database.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else None

    @contextmanager
    def holding(self, table):
        """Stops whoever writes to the table. It gives a function that counts those who wait."""
        waiting = "SELECT FROM pg_locks WHERE relation = %s::regclass AND NOT granted"
        database = psycopg.connect(self.environment["DATABASE_URL"])
        try:
            database.execute(f"LOCK TABLE {table} IN SHARE MODE")
            yield lambda: database.execute(waiting, [table]).rowcount
        finally:
            database.close()
