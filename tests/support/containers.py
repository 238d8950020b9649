"""A Podman of the tests' own, with its own storage and socket, and a base image that needs no registry.

The storage is kept between runs, so only the first makes the images.
"""

import os
import platform
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from milepost.sandbox.environment import locked
from tests.support.runs import wait_for

# Podman refuses long paths for its sockets and run-time files.
FOLDER = Path(tempfile.gettempdir(), f"milepost-podman-{os.getuid()}")
BASE = "localhost/milepost-test-base:1"
SMALL_IMAGE = {
    "base_image": BASE,
    "image_system_packages": [],
    "image_python_packages": ["ipython", "matplotlib", "xlrd"],
}
OTHER_ENGINES = ("DOCKER_CONTEXT", "DOCKER_TLS_VERIFY", "CONTAINER_HOST", "CONTAINER_CONNECTION")

# runc and these limits also work on hybrid cgroups and under a lowered hard limit.
_CONFIG = {
    "CONTAINERS_CONF": f"""
[containers]
default_ulimits = ["nofile=20000:20000", "nproc=4096:4096"]
[network]
network_config_dir = "{FOLDER}/networks"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
lock_type = "file"
tmp_dir = "{FOLDER}/tmp"
""",
    "CONTAINERS_STORAGE_CONF": f"""
[storage]
driver = "overlay"
graphroot = "{FOLDER}/storage"
rootless_storage_path = "{FOLDER}/storage"
runroot = "{FOLDER}/run"
""",
    "CONTAINERS_REGISTRIES_CONF": "unqualified-search-registries = []\n",
}


def podman(*arguments, env=None):
    done = subprocess.run(["podman", *arguments], env=env, capture_output=True, text=True, timeout=800)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def host_sources():
    """The release and where this machine's apt gets it."""
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    query = [
        "apt-get",
        "indextargets",
        "--no-release-info",
        "--format",
        "deb $(REPO_URI) $(RELEASE) $(COMPONENT)",
    ]
    lines = subprocess.check_output([*query, f"Release: {release}", "Identifier: Packages"], text=True)
    return release, sorted({line for line in lines.splitlines() if line.endswith((" main", " universe"))})


def _import_base(env):
    release, sources = host_sources()
    with tempfile.TemporaryDirectory() as scratch:
        options = ["--quiet", "--variant=apt", "--dpkgopt=force-unsafe-io"]
        # A mirror's own needs, such as a proxy or no check of dates, hold inside too.
        settings = subprocess.check_output(["apt-config", "dump", "--no-empty", "Acquire"], text=True)
        options += [
            f"--aptopt={line}" for line in settings.splitlines() if "Check-" in line or "Proxy" in line
        ]
        subprocess.run(["mmdebstrap", *options, release, f"{scratch}/base.tar", *sources], check=True)
        podman("import", f"{scratch}/base.tar", BASE, env=env)


@contextmanager
def service(scratch):
    """Yields the variables that point `podman` and `docker` at it."""
    FOLDER.mkdir(mode=0o700, exist_ok=True)
    assert FOLDER.lstat().st_uid == os.getuid()
    socket = FOLDER / f"{os.getpid()}.sock"
    variables = {name: str(scratch / name) for name in _CONFIG}
    for name, text in _CONFIG.items():
        (scratch / name).write_text(text)
    (scratch / "config.json").write_text("{}")
    # BuildKit would want an image of its own from a registry.
    variables |= {"DOCKER_HOST": f"unix://{socket}", "DOCKER_CONFIG": str(scratch), "DOCKER_BUILDKIT": "0"}
    env = {name: value for name, value in os.environ.items() if name not in OTHER_ENGINES} | variables
    with locked(FOLDER / "base"):
        if BASE not in podman("images", "--format", "{{.Repository}}:{{.Tag}}", env=env).split():
            _import_base(env)
    serve = ["podman", "system", "service", "--time=0", f"unix://{socket}"]
    with subprocess.Popen(["setpriv", "--pdeathsig", "TERM", *serve], env=env, cwd=FOLDER) as process:
        try:
            wait_for(socket.exists)
            yield variables
        finally:
            process.terminate()
            socket.unlink(missing_ok=True)
