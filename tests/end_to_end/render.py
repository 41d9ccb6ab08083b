"""`crossplane render`, against running images."""

from pathlib import Path
from typing import Any

import yaml

from .container import Container
from .processes import REPOSITORY, Servers, expect, run
from .registry import REFERENCE, Image

INPUT_FLAGS = {
    "credentials.yaml": "--function-credentials",
    "observed.yaml": "--observed-resources",
    "required.yaml": "--required-resources",
}


def _render(crossplane: Path, container: Container, xr: Path, composition: Path, *flags: str | Path) -> list[Any]:
    annotations = {
        "render.crossplane.io/runtime": "Development",
        "render.crossplane.io/runtime-development-target": container.target,
    }
    steps = yaml.safe_load(composition.read_text())["spec"]["pipeline"]
    functions = container.servers.directory / "functions.yaml"
    functions.write_text(
        yaml.dump_all(
            {
                "apiVersion": "pkg.crossplane.io/v1beta1",
                "kind": "Function",
                "metadata": {"name": name, "annotations": annotations},
                "spec": {"package": REFERENCE},
            }
            for name in {step["functionRef"]["name"] for step in steps}
        )
    )
    return list(yaml.safe_load_all(run(crossplane, "render", xr, composition, functions, *flags)))


def _serve_packages(container: Container) -> dict[str, str]:
    """Starts the registry that examples import from, beside the container. Gives the variables that name it."""
    servers, variables = container.servers, container.servers.directory / f"{container.name}.env"
    wait = ["sh", "-c", f"env >{variables}.new && mv {variables}.new {variables} && exec sleep infinity"]
    servers.start(f"{container.name}-registry", *container.enter, REPOSITORY / "scripts/with-example-registry", *wait)
    lines = servers.wait_for("the examples' registry", variables.read_text).splitlines()
    return dict(line.split("=", 1) for line in lines if line.startswith(("KPM_", "FUNCTION_KCL_")))


def check_examples(servers: Servers, crossplane: Path, image: Image) -> int:
    """Each example gives what the binary's own `render` is held to. Returns how many there are."""
    container = Container(servers, f"examples-{image.architecture}")
    container.start(image, ["--insecure"], _serve_packages(container))
    examples = sorted(path.parent for path in REPOSITORY.glob("examples/*/composition.yaml"))
    # One with a policy needs a server of its own, and runs in the cluster.
    examples = [example for example in examples if not (example / "policy.yaml").exists()]
    for example in examples:
        flags = [f"{flag}={example / name}" for name, flag in INPUT_FLAGS.items() if (example / name).exists()]
        found = _render(crossplane, container, example / "xr.yaml", example / "composition.yaml", *flags)
        expect(example.name, found, list(yaml.safe_load_all((example / "expected.yaml").read_text())))
    container.stop()
    return len(examples)


def check_embedded(servers: Servers, crossplane: Path, image: Image) -> None:
    """As a base image: the program is at /src, and its step has no input."""
    example = REPOSITORY / "examples/bucket"
    composition = yaml.safe_load((example / "composition.yaml").read_text())
    source = composition["spec"]["pipeline"][0].pop("input")["spec"]["source"]
    without_input = servers.directory / "embedded.yaml"
    without_input.write_text(yaml.dump(composition))

    container = Container(servers, "embedded")
    container.add_files("/src", {"kcl.mod": b'[package]\nname = "embedded"\n', "main.k": source.encode()})
    container.start(image, ["--insecure"], {"FUNCTION_KCL_DEFAULT_SOURCE": "/src", "KCL_PKG_PATH": "/src"})
    found = _render(crossplane, container, example / "xr.yaml", without_input)
    expect("an embedded function", found, list(yaml.safe_load_all((example / "expected.yaml").read_text())))
    container.stop()
