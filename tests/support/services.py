"""Real PostgreSQL, MariaDB, Temporal and S3 servers on loopback, each in a folder of its own."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import psycopg
import pymysql

from tests.support.ports import free_port

PASSWORD = "dummy-database-password"


def program(name):
    """Debian keeps PostgreSQL's server programs off PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: float(path.parts[-3]))
    found = shutil.which(name) or (debian and str(debian[-1]))
    assert found, f"{name} is not installed; scripts/test installs it"
    return found


class Service:
    """Subclasses give `command` and `is_ready`."""

    stop_signal = signal.SIGTERM

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="milepost-test-"))
        self.port = free_port()
        self.options = {"cwd": self.folder}
        self.process = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        log = self.folder / "log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                self.command(), stdin=subprocess.DEVNULL, stdout=output, stderr=output, **self.options
            )
        deadline = time.monotonic() + 120
        while not self.is_ready():
            assert self.process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)

    def stop(self, number=None):
        if self.process:
            self.process.send_signal(number or self.stop_signal)
            self.process.wait(60)

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Postgres(Service):
    stop_signal = signal.SIGINT

    def __init__(self, *, durable=False):
        super().__init__()
        self.durable = durable
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self.options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        (self.folder / "password").write_text(PASSWORD)
        (self.folder / "password").chmod(0o644)
        flags = "-D data -U milepost -A scram-sha-256 --pwfile password -E UTF8 --no-locale --no-sync"
        subprocess.run([program("initdb"), *flags.split()], check=True, capture_output=True, **self.options)

    def command(self):
        flags = f"-D data -h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c fsync={self.durable}"
        return [program("postgres"), *flags.split()]

    def is_ready(self):
        try:
            return self.query("SELECT 1")
        except psycopg.OperationalError:
            return False

    def crash(self):
        """An immediate shutdown: sessions are cut off, and the next start recovers from the write-ahead log."""
        self.stop(signal.SIGQUIT)

    def url(self, database="postgres"):
        return f"postgresql://milepost:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def query(self, sql, url=None):
        with psycopg.connect(url or self.url(), autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        self.query(f"CREATE DATABASE {name}")
        return self.url(name)


class MariaDb(Service):
    stop_signal = signal.SIGKILL

    def __init__(self):
        super().__init__()
        self.flags = ["--no-defaults", f"--datadir={self.folder}/data", "--innodb-log-file-size=8M"]
        self.flags += ["--innodb-flush-log-at-trx-commit=0", "--innodb-flush-method=nosync"]
        setup = [program("mariadb-install-db"), *self.flags, "--skip-test-db", "--skip-name-resolve"]
        subprocess.run(setup, check=True, capture_output=True, **self.options)
        (self.folder / "start.sql").write_text(
            f"GRANT ALL ON *.* TO milepost@'127.0.0.1' IDENTIFIED BY '{PASSWORD}' WITH GRANT OPTION;\n"
        )

    def command(self):
        flags = f"--bind-address=127.0.0.1 --port={self.port} --socket=socket --skip-name-resolve"
        user = ["--user=root"] if os.geteuid() == 0 else []
        server = shutil.which("mariadbd") or "/usr/sbin/mariadbd"
        return [server, *self.flags, *flags.split(), *user, f"--init-file={self.folder}/start.sql"]

    def is_ready(self):
        try:
            return self.query("SELECT 1")
        except pymysql.OperationalError:
            return False

    def url(self, database=""):
        return f"mariadb://milepost:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def query(self, sql, url=""):
        login = {"host": "127.0.0.1", "port": self.port, "user": "milepost", "password": PASSWORD}
        with pymysql.connect(**login, database=url.rpartition("/")[2] or None, autocommit=True) as connection:
            (cursor := connection.cursor()).execute(sql)
            return list(cursor.fetchall())

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        self.query(f"CREATE DATABASE {name} CHARACTER SET utf8mb4")
        return self.url(name)


class Temporal(Service):
    stop_signal = signal.SIGKILL

    @property
    def address(self):
        return f"127.0.0.1:{self.port}"

    def command(self):
        return [
            program("temporal"),
            *f"server start-dev --headless --ip 127.0.0.1 --port {self.port}".split(),
        ]

    def is_ready(self):
        return super().is_ready() and "Metrics:" in (self.folder / "log").read_text()


class S3(Service):
    """rclone's server, which checks signatures."""

    key, secret = "dummy-access-key", "dummy-secret-key"

    def command(self):
        flags = (
            f"serve s3 data --addr 127.0.0.1:{self.port} --auth-key {self.key},{self.secret} --config none"
        )
        return [program("rclone"), *flags.split()]

    @property
    def endpoint(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def environment(self):
        return {
            "AWS_ACCESS_KEY_ID": self.key,
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def new_place(self):
        return f"s3://bucket/{uuid.uuid4().hex}"

    def start(self):
        (self.folder / "data" / "bucket").mkdir(parents=True, exist_ok=True)
        super().start()
