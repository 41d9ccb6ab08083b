"""Publishes what `make package` built, renders with it, installs it, and gives it many XRs.

It needs root, and these on the PATH: docker-registry, etcd, ip, kube-apiserver, kube-controller-manager,
kubectl, openssl, and qemu-user for the other architecture. Nothing that it starts can reach a network.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from . import calls, install, order, registry, render, tenants
from .cluster import Cluster
from .container import HOSTS, NATIVE
from .processes import REPOSITORY, Failure, Servers, expect, run
from .workload import Workload


def parse_arguments() -> argparse.Namespace:
    def existing(text: str) -> Path:
        if not Path(text).exists():
            raise argparse.ArgumentTypeError(f"there is no {text}")
        return Path(text).resolve()

    parser = argparse.ArgumentParser(prog="python -m tests.end_to_end", description=__doc__)
    add = parser.add_argument
    add("--cli", type=existing, required=True, help="the Crossplane CLI, v2.2")
    add("--core", type=existing, required=True, help="Crossplane's controller, of the same version")
    add("--crds", type=existing, required=True, help="the directory of that version's CRDs")
    add("--dist", type=existing, default=str(REPOSITORY / "target/dist"), help="what `make package` built")
    add("--xrs", type=int, default=200, help="how many XRs to apply (%(default)s)")
    add("--recreations", type=int, default=10, help="how often to delete and recreate them (%(default)s)")
    add("--instead", type=existing, metavar="BINARY", help="a function for the pods to run, to compare with")
    return parser.parse_args()


def isolate() -> Path:
    """Starts again as the first process of new namespaces, and gives a directory to work in."""
    if os.getpid() != 1:
        namespaces = ["--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        os.execvp("unshare", ["unshare", *namespaces, sys.executable, *sys.orig_argv[1:]])
    directory = Path(tempfile.mkdtemp(prefix="end-to-end-"))
    directory.chmod(0o755)
    run("ip", "link", "set", "lo", "up")
    run("mount", "--types", "tmpfs", "tmpfs", "/run")
    for name, text in [("hosts", HOSTS), ("resolv.conf", "")]:
        (directory / name).write_text(text)
        run("mount", "--bind", directory / name, f"/etc/{name}")
    return directory


def say(text: str) -> None:
    print(text, flush=True)


def test_images(servers: Servers, arguments: argparse.Namespace) -> registry.Image:
    registry.publish(servers, arguments.cli, arguments.dist)
    packages = registry.pull(registry.TAG, servers.directory)
    bases = registry.pull(f"{registry.TAG}-base", servers.directory)
    expect("the base image's architectures", set(bases), set(packages))
    for architecture, image in packages.items():
        registry.check_package(image)
        registry.check_runtime(bases[architecture])
        expect("the base image's metadata layers", bases[architecture].metadata_layers, [])
        examples = render.check_examples(servers, arguments.cli, image)
        say(f"{architecture}: {image.unpacked_bytes() / 1e6:.1f} MB unpacked, and renders {examples} examples")
    render.check_embedded(servers, arguments.cli, bases[NATIVE])
    say("The base image serves an embedded function")
    return packages[NATIVE]


def test_cluster(servers: Servers, arguments: argparse.Namespace, image: registry.Image) -> None:
    cluster = Cluster(servers)
    cluster.start_crossplane(arguments.core, arguments.crds)
    cluster.apply([tenants.policy_config_map()])
    containers = install.install(cluster, arguments.dist / "install.yaml", image, arguments.instead)
    install.check_first_xr(cluster)
    install.check_operation(cluster)
    install.check_schema(cluster)
    say(f"Installed, with {len(containers)} replicas. The first XR is ready, and an Operation has run")

    order.check_creation(cluster)
    order.check_deletion(cluster)
    say("An app is created after what it depends on, and is deleted before it")

    workload = Workload(cluster, arguments.xrs)
    for number in range(1 + arguments.recreations):
        start = time.monotonic()
        owned = workload.run_round(number)
        calls.check_outcomes(cluster)
        say(f"Round {number}: {arguments.xrs} XRs own the right {owned} resources ({time.monotonic() - start:.0f} s)")
    for message, count in calls.warnings(cluster).most_common():
        say(f"Crossplane warned {count} times: {message}")
    say(f"From Crossplane, {calls.describe_live(cluster, containers)}")
    say(f"Replayed, {calls.describe_replay(cluster, workload, containers[0])}")

    if not arguments.instead:
        tenants.check_own_code(cluster)
        tenants.check_admission(cluster)
        say("Two tenants run their own code, a change takes effect, and a refusal is in the XR's events")

    install.check_autoscaler(cluster)
    say("The autoscaler's number of replicas holds")


def main() -> int:
    arguments = parse_arguments()
    servers = Servers(isolate())
    say(f"The logs are in {servers.directory}")
    try:
        test_cluster(servers, arguments, test_images(servers, arguments))
    except (Failure, FileNotFoundError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
