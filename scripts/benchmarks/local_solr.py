"""A real SolrCloud on loopback, with free ports, for tests and benchmarks.

    with LocalSolr(prefix, nodes=2) as solr:
        rec.publish(solr.url("movies"))

`prefix` is a conda environment that holds apache-solr, or an unpacked Solr release.
Run as a script, it serves until Ctrl-C: python scripts/benchmarks/local_solr.py PREFIX [NODES]
"""

import base64
import hashlib
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

import httpx

HOST = "127.0.0.1"
START_SECONDS = 180


class LocalSolr:
    """ZooKeeper runs on its own, so that any node can be killed.

    `login` is (user, password). `brief` suits tests: Java compiles less, so it warms up sooner.
    `network` is this process's address and a host for each node, from tests/cluster/hosts.py.
    """

    def __init__(
        self,
        prefix: str | Path,
        nodes: int = 1,
        heap: str = "512m",
        login: tuple[str, str] | None = None,
        brief: bool = False,
        network: tuple[str, Sequence[Any]] | None = None,
    ) -> None:
        self._own, self._hosts = network or (HOST, [None] * nodes)
        self._addresses = [host.address if host else HOST for host in self._hosts]
        self._script = (Path(prefix) / "bin" / "solr").resolve(strict=True)
        own_java = Path(prefix).resolve() / "lib" / "jvm" / "bin" / "java"
        self._java = own_java if own_java.exists() else Path(shutil.which("java") or "java")
        self._heap, self.login = heap, login
        self._java_options = "-XX:TieredStopAtLevel=1" if brief else ""
        zookeeper, *self.ports = _free_ports(1 + nodes)
        self._zookeeper_port = zookeeper
        self.nodes = [
            f"http://{at}:{port}/solr" for at, port in zip(self._addresses, self.ports, strict=True)
        ]
        self.processes: dict[int, subprocess.Popen[bytes]] = {}

    def url(self, alias: str) -> str:
        """What `publish` and `connect` take."""
        return ",".join(f"{node}/{alias}" for node in self.nodes)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="solr-")))
            self._stack = stack
            self._start_zookeeper()
            self.start(*range(len(self.nodes)))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def start(self, *nodes: int) -> None:
        """Start nodes, or restart killed ones, and wait until their replicas are active."""
        for node in nodes:
            home = self.folder / f"node{node}"
            home.mkdir(exist_ok=True)
            settings = {
                "SOLR_JAVA_HOME": self._java.resolve().parent.parent,
                "SOLR_HOME": home,
                "SOLR_PID_DIR": home,
                "SOLR_LOGS_DIR": home / "logs",
                "SOLR_LOG_LEVEL": "WARN",
                "SOLR_REQUESTLOG_ENABLED": "false",
                "SOLR_HEAP": self._heap,
                "SOLR_HOST_BIND": self._addresses[node],
                "SOLR_HOST_ADVERTISE": self._addresses[node],
                "SOLR_PORT_LISTEN": self.ports[node],
                "SOLR_ULIMIT_CHECKS": "false",
                "SOLR_OPTS": f"-DzkClientTimeout=10000 {self._java_options}",
                "STOP_PORT": -1,
                "GC_TUNE": "-XX:+UseSerialGC",
                "ZK_HOST": f"{self._own}:{self._zookeeper_port}",
            }
            command = [self._script, "start", "-f", "--force"]
            if host := self._hosts[node]:
                command = host.command(*command)
            self.processes[node] = self._run(f"node{node}", command, settings)
        for node in nodes:
            self._wait_for(node)

    def kill(self, node: int) -> None:
        """As a power cut would."""
        _kill(self.processes[node])

    def get(self, path: str, node: int = 0, **params: object) -> dict:
        """One plain request to a node."""
        answer = httpx.get(
            f"{self.nodes[node]}/{path}",
            params=params,
            auth=self.login,
            timeout=60,
            trust_env=False,
        )
        return answer.raise_for_status().json()

    def _start_zookeeper(self) -> None:
        server = self._script.parent.parent / "server"
        jars = [server / "solr-webapp/webapp/WEB-INF/lib/*", server / "lib/ext/*"]
        java = [self._java, "-Xmx128m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        java += ["-cp", os.pathsep.join(map(str, jars))]
        config = self.folder / "zoo.cfg"
        config.write_text(
            f"dataDir={self.folder / 'zookeeper'}\nclientPortAddress={self._own}\n"
            f"clientPort={self._zookeeper_port}\ntickTime=1000\nadmin.enableServer=false\n"
        )
        self._run("zookeeper", [*java, "org.apache.zookeeper.server.ZooKeeperServerMain", config])
        self._wait_for_zookeeper()
        if self.login:
            client = [*java, "org.apache.zookeeper.ZooKeeperMain"]
            client += ["-server", f"{self._own}:{self._zookeeper_port}", "-waitforconnection"]
            client += ["create", "/security.json", _security(*self.login)]
            subprocess.run(client, check=True, capture_output=True, timeout=START_SECONDS)

    def _wait_for_zookeeper(self) -> None:
        """Its port opens before it serves, and a client that comes in between can hang."""
        deadline, address = time.monotonic() + START_SECONDS, (self._own, self._zookeeper_port)
        while time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection(address, timeout=1) as connection:
                connection.sendall(b"srvr")
                with connection.makefile("rb") as answer:
                    if b"Mode:" in answer.read():
                        return
            time.sleep(0.2)
        raise RuntimeError("ZooKeeper did not start")

    def _run(
        self, name: str, command: list, settings: dict | None = None
    ) -> subprocess.Popen[bytes]:
        environment = os.environ | {key: str(value) for key, value in (settings or {}).items()}
        with (self.folder / f"{name}.log").open("ab") as log:
            process = subprocess.Popen(
                command, env=environment, cwd=self.folder, stdout=log, stderr=log
            )
        self._stack.callback(_kill, process)
        return process

    def _wait_for(self, node: int) -> None:
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline and self.processes[node].poll() is None:
            with suppress(httpx.HTTPError):
                cluster = self.get("admin/collections", node, action="CLUSTERSTATUS")["cluster"]
                self.get("admin/info/health", node, requireHealthyCores="true")
                healths = {collection["health"] for collection in cluster["collections"].values()}
                if len(cluster["live_nodes"]) == len(self.nodes) and healths <= {"GREEN"}:
                    return
            time.sleep(0.3)
        log = (self.folder / f"node{node}.log").read_text(errors="replace")
        raise RuntimeError(f"Solr did not start:\n{log[-3000:]}")


def _kill(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


def _security(user: str, password: str) -> str:
    salt = secrets.token_bytes(32)
    digest = hashlib.sha256(hashlib.sha256(salt + password.encode()).digest()).digest()
    credentials = {user: " ".join(base64.b64encode(part).decode() for part in (digest, salt))}
    plugin = {"class": "solr.BasicAuthPlugin", "blockUnknown": True, "credentials": credentials}
    return json.dumps({"authentication": plugin})


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), LocalSolr(sys.argv[1], *map(int, sys.argv[2:3])) as solr:
        print(*solr.nodes, flush=True)
        signal.pause()
