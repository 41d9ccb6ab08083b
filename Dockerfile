# The runtime image: the binary, the C library and the CA roots, and no shell.
# Every command runs on the builder's own architecture, so the other one needs no emulator.

# Any Debian 12 image with rustup and a C compiler will do.
ARG RUST_IMAGE=docker.io/library/rust:1.95-slim-bookworm

FROM --platform=$BUILDPLATFORM $RUST_IMAGE AS build
ARG TARGETARCH

COPY package/image/base-files /usr/local/bin/
RUN base-files "$TARGETARCH" /rootfs

COPY package/image/toolchain /usr/local/bin/
RUN toolchain "$TARGETARCH" >/cargo-config.toml

WORKDIR /source
COPY . .
# The lock is for two platforms at once, which share what the build scripts leave in the cache.
RUN --mount=type=cache,id=function-kcl-wasm-crates,target=$CARGO_HOME/registry,sharing=locked \
    --mount=type=cache,id=function-kcl-wasm-target,target=/source/target,sharing=locked \
    cargo --config /cargo-config.toml install --locked --path host --root /installed \
    && mv /installed/bin/function-kcl-wasm /rootfs/function

FROM scratch
COPY --from=build /rootfs /
LABEL org.opencontainers.image.title="function-kcl-wasm" org.opencontainers.image.licenses="Apache-2.0"
USER 2000:2000
EXPOSE 9443 8080
# `crossplane render` replaces CMD with its own flags.
ENTRYPOINT ["/function"]
