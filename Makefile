# All but the last two first get what they need and the machine lacks. See scripts/cargo and scripts/with-tools.

.PHONY: run test lint build bench package publish

# Serve on loopback, render an example against that server, and stop.
run:
	scripts/cargo build --locked -p function-kcl-wasm
	scripts/render-through-server target/debug/function-kcl-wasm \
		examples/bucket/xr.yaml examples/bucket/composition.yaml

test:
	scripts/with-tools scripts/cargo test --locked --workspace

lint:
	scripts/cargo fmt --all --check
	scripts/cargo clippy --locked --workspace --all-targets -- -D warnings
	scripts/cargo clippy --locked -p fkw-engine --features compiler -- -D warnings
	scripts/cargo clippy --locked -p kcl-component --target wasm32-unknown-unknown -- -D warnings
	scripts/cargo fmt --manifest-path fuzz/Cargo.toml --check
	scripts/cargo clippy --locked --manifest-path fuzz/Cargo.toml --target-dir target --all-targets -- -D warnings

# Leaves target/release/function-kcl-wasm.
build:
	scripts/cargo build --locked --release -p function-kcl-wasm

# Measures that binary beside its peers. See docs/performance.md.
bench: build
	python3 -m venv target/bench-venv
	target/bench-venv/bin/pip install --quiet kcl-lib==0.13.2 crossplane-function-sdk-python matplotlib
	target/bench-venv/bin/python -B -m tools.benchmark target/release/function-kcl-wasm $(FLAGS)

# Leaves the images, the Crossplane packages and the release archives in target/dist. See docs/install.md.
package:
	scripts/package

# Builds and pushes the multi-platform package: make publish PACKAGE=registry.example.org/function-kcl-wasm:v0.1.0
publish:
	$(if $(PACKAGE),,$(error set PACKAGE to REGISTRY/REPOSITORY:TAG))
	scripts/package
	scripts/publish $(PACKAGE)
