"""What can be checked of the compose file without Docker."""

import json
import subprocess
from pathlib import Path

from tests.api import serving
from tests.backends import program
from tests.servers import free_port

ROOT = Path(__file__).parents[2]


def test_each_server_answers_a_scrape_by_its_own_name():
    command = [program("docker-compose"), "--profile", "cluster", "config", "--format", "json"]
    services = json.loads(subprocess.check_output(command, cwd=ROOT))["services"]
    for name in ("nearfit", "replica-1", "replica-2"):
        words = services[name]["command"]
        with serving(allowed_hosts=words[words.index("--allowed-hosts") + 1]) as api:
            assert api.get("/metrics", headers={"host": f"{name}:8000"}).status_code == 200


def test_the_proxy_does_not_need_the_replicas_addresses_when_it_starts(tmp_path):
    """nginx resolves a name while it reads its settings, unless it is to do so continually."""
    site = (ROOT / "deploy/nginx.conf").read_text()
    site = site.replace("listen 8000", f"listen 127.0.0.1:{free_port()}")
    main = "user root; pid pid; events {}"  # Only as root does it look at the user.
    (tmp_path / "nginx.conf").write_text(f"{main} http {{ access_log off;\n{site} }}")
    command = [program("nginx"), "-t", "-e", "stderr", "-c", tmp_path / "nginx.conf"]
    subprocess.run(command, cwd=tmp_path, check=True)
