"""Publishes the package to a real registry, and pulls it back as a node would."""

import io
import json
import os
import tarfile
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from .processes import REPOSITORY, Failure, Servers, accepts, expect, run

HOST, PORT = "127.0.0.1", 5000
NAME, TAG = "crossplane/function-kcl-wasm", "v0.0.0"
REFERENCE = f"{HOST}:{PORT}/{NAME}:{TAG}"
MOST_UNPACKED_BYTES = 40_000_000
MANIFEST_TYPES = [
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
]


@dataclass
class Image:
    architecture: str
    config: dict[str, Any]
    root: Path
    # The names in each layer that is annotated as the package's metadata.
    metadata_layers: list[list[str]]

    def unpacked_bytes(self) -> int:
        return sum(path.lstat().st_size for path in self.root.rglob("*") if not path.is_dir())


def publish(servers: Servers, crossplane: Path, dist: Path) -> None:
    settings = servers.directory / "registry.yaml"
    storage = {"filesystem": {"rootdirectory": str(servers.directory / "registry")}}
    settings.write_text(yaml.dump({"version": 0.1, "storage": storage, "http": {"addr": f"{HOST}:{PORT}"}}))
    servers.start("registry", "docker-registry", "serve", settings)
    servers.wait_for("the registry", lambda: accepts(HOST, PORT))
    run(REPOSITORY / "scripts/publish", REFERENCE, dist, env=os.environ | {"CROSSPLANE": str(crossplane)})


def _get(path: str) -> bytes:
    request = urllib.request.Request(f"http://{HOST}:{PORT}/v2/{NAME}/{path}")
    request.add_header("Accept", ", ".join(MANIFEST_TYPES))
    with urllib.request.urlopen(request) as response:
        return response.read()


def pull(tag: str, directory: Path) -> dict[str, Image]:
    """Gives the tag's images by architecture."""
    index = json.loads(_get(f"manifests/{tag}"))
    # One architecture alone is pushed without an index.
    manifests = [json.loads(_get(f"manifests/{it['digest']}")) for it in index.get("manifests", [])] or [index]
    images = [_unpack(manifest, directory / tag) for manifest in manifests]
    return {image.architecture: image for image in images}


def _unpack(manifest: dict[str, Any], directory: Path) -> Image:
    config = json.loads(_get(f"blobs/{manifest['config']['digest']}"))
    image = Image(config["architecture"], config["config"], directory / config["architecture"], [])
    for layer in manifest["layers"]:
        with tarfile.open(fileobj=io.BytesIO(_get(f"blobs/{layer['digest']}"))) as archive:
            archive.extractall(image.root, filter="tar")
            if layer.get("annotations", {}).get("io.crossplane.xpkg") == "base":
                image.metadata_layers.append(archive.getnames())
    return image


def check_runtime(image: Image) -> None:
    expect("the user", image.config["User"], "2000:2000")
    expect("the entry point", image.config["Entrypoint"], ["/function"])
    expect("directories of programs", list(image.root.rglob("*bin")), [])
    if "BEGIN CERTIFICATE" not in (image.root / "etc/ssl/certs/ca-certificates.crt").read_text():
        raise Failure("the image has no CA roots")
    if image.unpacked_bytes() > MOST_UNPACKED_BYTES:
        raise Failure(f"the {image.architecture} image unpacks to {image.unpacked_bytes()} bytes")


def check_package(image: Image) -> None:
    """Crossplane v1 reads only an entry of exactly this name, and project builds drop its layer."""
    check_runtime(image)
    expect("the metadata layers", image.metadata_layers, [["package.yaml"]])
    documents = [it for it in yaml.safe_load_all((image.root / "package.yaml").read_text()) if it]
    types = [(it["apiVersion"], it["kind"]) for it in documents]
    expect("package.yaml", types, [("meta.pkg.crossplane.io/v1beta1", "Function")])
