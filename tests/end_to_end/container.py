"""Runs an image as a container runtime would: as its user, read-only, and with a network of its own."""

import itertools
import os
import platform
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from .processes import Servers, Word, accepts, expect, run
from .registry import Image

GRPC_PORT = 9443
HOSTS = "127.0.0.1 localhost\n"
MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}
NATIVE = next(name for name, machine in MACHINES.items() if machine == platform.machine())

_subnets = itertools.count(1)


class Container:
    def __init__(self, servers: Servers, name: str) -> None:
        self.servers = servers
        self.name = name
        self.root = servers.directory / name
        self.pid = 0

        subnet = next(_subnets)
        self.host = f"10.1.{subnet}.2"
        self.target = f"{self.host}:{GRPC_PORT}"
        self.enter = ["nsenter", f"--net=/run/netns/{name}", "setpriv", "--no-new-privs"]
        link = f"veth{subnet}"
        run("ip", "netns", "add", name)
        run("ip", "-n", name, "link", "set", "lo", "up")
        run("ip", "link", "add", link, "type", "veth", "peer", "eth0", "netns", name)
        for inside, device, address in [([], link, f"10.1.{subnet}.1"), (["-n", name], "eth0", self.host)]:
            run("ip", *inside, "address", "add", f"{address}/24", "dev", device)
            run("ip", *inside, "link", "set", device, "up")

    def add_files(self, directory: str, files: Mapping[str, bytes]) -> None:
        path = self.root / directory.lstrip("/")
        path.mkdir(parents=True)
        for name, content in files.items():
            (path / name).write_bytes(content)

    def start(self, image: Image, arguments: Sequence[str], environment: Mapping[str, str]) -> None:
        shutil.copytree(image.root, self.root, symlinks=True, dirs_exist_ok=True)
        (self.root / "etc/hosts").write_text(HOSTS)
        (self.root / "proc").mkdir()
        run("mount", "--bind", "--read-only", self.root, self.root)
        run("mount", "--types", "proc", "proc", self.root / "proc")

        (program,), (user, group) = image.config["Entrypoint"], image.config["User"].split(":")
        command: list[Word]
        if image.architecture == NATIVE:
            command = ["chroot", f"--userspec={user}:{group}", self.root, program]
        else:
            command = ["setpriv", f"--reuid={user}", f"--regid={group}", "--clear-groups"]
            command += [f"qemu-{MACHINES[image.architecture]}", "-L", self.root, f"{self.root}{program}"]
        self.start_command([*command, *arguments], environment)
        expect(f"the user of {self.name}", self.status("Uid"), int(user))

    def start_command(self, command: Sequence[Word], environment: Mapping[str, str]) -> None:
        variables = {"PATH": os.environ["PATH"], **environment}
        self.pid = self.servers.start(self.name, *self.enter, *command, environment=variables)
        self.servers.wait_for(self.name, lambda: accepts(self.host, GRPC_PORT), pause=0.1)

    def stop(self) -> None:
        expect(f"the exit status of {self.name}", self.servers.stop(self.name), 0)

    def status(self, field: str) -> int:
        """The first number of a line in /proc/PID/status."""
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))

    def cpu_seconds(self) -> float:
        """Of all its threads, and of the children that it has waited for."""
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
