"""Several hosts on this machine: network namespaces on a bridge of their own."""

import os
import subprocess
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import pytest


def ip(*arguments):
    subprocess.run(["ip", *arguments], check=True)


class Host(NamedTuple):
    name: str  # of its namespace, and of its link on the bridge
    address: str

    def command(self, *command, hiding=None):
        """It sees an empty folder in place of `hiding`."""
        hide = ["sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', hiding] if hiding else []
        return ["ip", "netns", "exec", self.name, *hide, *command]

    @contextmanager
    def cut_off(self):
        """As a pulled cable would: nothing is refused, and nothing arrives."""
        ip("link", "set", self.name, "nomaster")
        try:
            yield
        finally:
            ip("link", "set", self.name, "master", self.name.rpartition("-")[0])


@contextmanager
def network(size):
    """Gives this process's own address on it, and the hosts."""
    if os.geteuid():
        pytest.skip("making network namespaces needs root")
    bridge, subnet = f"recsys{os.getpid() % 10**5}", f"10.231.{os.getpid() % 250}"
    hosts = [Host(f"{bridge}-{at}", f"{subnet}.{at + 2}") for at in range(size)]
    with ExitStack() as stack:
        ip("link", "add", bridge, "up", "type", "bridge")
        stack.callback(ip, "link", "delete", bridge)
        ip("address", "add", f"{subnet}.1/24", "dev", bridge)
        for name, address in hosts:
            ip("netns", "add", name)
            stack.callback(ip, "netns", "delete", name)
            ip(
                "link",
                "add",
                name,
                "up",
                "master",
                bridge,
                "type",
                "veth",
                "peer",
                "eth0",
                "netns",
                name,
            )
            stack.callback(ip, "link", "delete", name)
            ip("-n", name, "address", "add", f"{address}/24", "dev", "eth0")
            for link in ("eth0", "lo"):
                ip("-n", name, "link", "set", link, "up")
        yield f"{subnet}.1", hosts
