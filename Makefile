# Each target first gets what it needs and the machine lacks. See scripts/cargo and scripts/with-tools.

.PHONY: run test lint build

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

# Leaves target/release/function-kcl-wasm.
build:
	scripts/cargo build --locked --release -p function-kcl-wasm
