"""Real PostgreSQL, Redis and nginx on loopback, each with a scratch folder of its own."""

import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path
from uuid import uuid4

import pytest

from scripts.servers import find
from tests.hubs import eventually

RECIPE = Path(__file__).parents[1] / "deploy" / "nginx.conf"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def program(name):
    return find(name) or pytest.skip(f"{name} is not installed.")


class Server:
    stop_with = signal.SIGKILL
    user = None

    def __init__(self):
        self.port = free_port()

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp())
        self.prepare()
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder)

    def prepare(self):
        pass

    def ready(self):
        return listening(self.port)

    def start(self):
        log = self.folder / "server.log"
        with log.open("a") as output:
            self.process = subprocess.Popen(
                self.command(), stdout=output, stderr=output, cwd=self.folder, user=self.user
            )
        eventually(lambda: self.process.poll() is not None or self.ready())
        assert self.process.poll() is None, log.read_text()

    def stop(self):
        self.process.send_signal(self.stop_with)
        self.process.wait()

    def restart(self):
        self.stop()
        self.start()


class Redis(Server):
    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]


class Postgres(Server):
    stop_with = signal.SIGQUIT  # At once, so that it must recover as from a crash.
    user = "nobody" if os.geteuid() == 0 else None

    def prepare(self):
        if self.user:
            shutil.chown(self.folder, self.user)
        initdb = [program("initdb"), "--no-sync", "--auth=trust", "--encoding=UTF8", "--locale=C", "-U", "hub", "data"]
        subprocess.run(initdb, cwd=self.folder, user=self.user, check=True, capture_output=True)

    def command(self):
        return [program("postgres"), "-D", "data", "-p", str(self.port), "-h", "127.0.0.1", "-k", "", "-c", "fsync=off"]

    def ready(self):
        return subprocess.run([program("pg_isready"), "-qh", "127.0.0.1", "-p", str(self.port)]).returncode == 0

    def new_database(self):
        import psycopg

        server, name = f"postgresql://hub@127.0.0.1:{self.port}", f"hub_{uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"


class PgBouncer(Server):
    """In transaction mode, with so few sessions that every client meets several of them."""

    user = Postgres.user

    def __init__(self, postgres):
        super().__init__()
        self._postgres = postgres

    def prepare(self):
        self.folder.chmod(0o755)
        (self.folder / "users").write_text('"hub" ""')
        (self.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={self._postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = users\n"
            "pool_mode = transaction\ndefault_pool_size = 5\nserver_round_robin = 1\n"
        )

    def command(self):
        return [program("pgbouncer"), "pgbouncer.ini"]

    def new_database(self):
        return self._postgres.new_database().replace(f":{self._postgres.port}/", f":{self.port}/")


class Nginx(Server):
    """The recipe in deploy/, with only its ports changed."""

    stop_with = signal.SIGTERM

    def __init__(self, node_ports, host_port):
        super().__init__()
        self._node_ports, self._host_port = node_ports, host_port

    def prepare(self):
        recipe = RECIPE.read_text().replace("listen 8080", f"listen 127.0.0.1:{self.port}")
        nodes = "".join(f"server 127.0.0.1:{port};" for port in self._node_ports)
        recipe = re.sub(r"server 127.0.0.1:8765;\s+server 127.0.0.1:8766;", nodes, recipe)
        recipe = recipe.replace("127.0.0.1:8000;", f"127.0.0.1:{self._host_port};")
        top = "".join(re.findall(r"^#   (.*)$", recipe, re.MULTILINE))  # The lines that it gives for nginx.conf.
        scratch = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        main = f"daemon off; master_process off; pid pid; {top} http {{ access_log off; {scratch}\n{recipe}}}"
        (self.folder / "nginx.conf").write_text(main)

    def command(self):
        return [program("nginx"), "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]


def cluster_env(postgres, redis):
    urls = {"TABWIRE_DATABASE_URL": postgres.new_database(), "TABWIRE_REDIS_URL": redis.url}
    return urls | {"TABWIRE_SECRET_KEY": "a key for these tests"}
