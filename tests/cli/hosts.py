"""A private network of hosts, each a network namespace with its own /etc/hosts. None has a way out."""

import os
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from programs import Program

# Without root, a user namespace gives the right to make the others.
_AS_ROOT = os.geteuid() == 0


@dataclass
class Within(Program):
    """A program that runs in a namespace. It keeps its process and its working folder."""

    entry: list[str]

    def _command(self, words):
        return [*self.entry, *super()._command(words)]


class Namespace:
    """It lasts until the stack closes, or this process dies."""

    def __init__(self, stack, outer=None):
        entry = outer.entry if outer else []
        user = [] if _AS_ROOT or outer else ["--map-root-user"]
        command = [*entry, "unshare", *user, "--net", "--mount", "sh", "-c", "echo made && exec cat"]
        pipe = subprocess.PIPE
        self.holder = stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe))
        if not self.holder.stdout.readline():
            raise PermissionError(self.holder.stderr.read().decode())
        user = [] if _AS_ROOT else ["--user", "--preserve-credentials"]
        self.entry = ["nsenter", f"--target={self.holder.pid}", *user, "--net", "--mount", "--wd=."]
        self.shell("ip link set lo up")

    def shell(self, line):
        environment = os.environ | {"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}
        return Within(Path("sh"), self.entry)("-ec", line, env=environment).stdout

    def running(self, program):
        return Within(program.path, self.entry)


class Network:
    """Host N is called host-N. Each knows its own name as 127.0.1.1, as a Debian machine does."""

    def __init__(self, stack, folder, count):
        self.folder = folder
        self.switch = Namespace(stack)
        self.switch.shell("ip link add name switch type bridge; ip link set switch up")
        self.hosts = [Namespace(stack, self.switch) for _ in range(count)]
        self.publish_names()
        for number, host in enumerate(self.hosts):
            self.switch.shell(
                f"ip link add name port{number} type veth peer name eth0 netns {host.holder.pid};"
                f"ip link set port{number} master switch up"
            )
            host.shell(
                f"ip address add {self.address(number)}/24 dev eth0; ip link set eth0 up;"
                f"mount --bind '{folder}/hosts-{number}' /etc/hosts"
            )

    @staticmethod
    def address(number):
        return f"192.0.2.{number + 1}"

    def publish_names(self, known=True):
        numbers = range(len(self.hosts))
        for own in numbers:
            names = [f"{'127.0.1.1' if one == own else self.address(one)} host-{one}\n" for one in numbers]
            (self.folder / f"hosts-{own}").write_text("".join(["127.0.0.1 localhost\n", *names * known]))

    def unplug(self, number):
        """Its packets vanish, and no connection is closed."""
        self.switch.shell(f"ip link set port{number} nomaster")

    def divide(self, one, other):
        """The two lose each other's packets, and nobody else's."""
        for own, far in ((one, other), (other, one)):
            nobody = "02:00:00:00:00:01"
            self.hosts[own].shell(f"ip neighbour replace {self.address(far)} lladdr {nobody} dev eth0")


@contextmanager
def private_network(folder, count):
    with ExitStack() as stack:
        yield Network(stack, folder, count)
