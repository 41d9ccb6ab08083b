name: CI

on:
  push:
    branches: ["**"]
  pull_request:
  # The release workflow runs this one for a tag.
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # The runner's own Rust changes every few weeks, and a newer Clippy would fail an unchanged tree.
      - name: Install the oldest supported Rust
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --no-self-update --profile minimal --component clippy,rustfmt
          rustup default "$version"
      - name: Install actionlint and cosign
        run: |
          GOBIN=$RUNNER_TEMP/bin GOTOOLCHAIN=auto go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
          for version in 2.6.0 3.0.4; do
            major=${version%%.*}
            GOBIN=$RUNNER_TEMP/bin GOTOOLCHAIN=auto go install "github.com/sigstore/cosign/v$major/cmd/cosign@v$version"
            mv "$RUNNER_TEMP/bin/cosign" "$RUNNER_TEMP/bin/cosign-$major"
          done
          echo "$RUNNER_TEMP/bin" >>"$GITHUB_PATH"
      # Some tests build a network of their own, which Ubuntu lets only root do.
      - run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
