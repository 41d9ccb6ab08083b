# A tag such as v0.1.0 publishes the package, the base image, the archives, the manifests, the schemas and the SBOMs.
# docs/install.md says how to verify them.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

# Naming the shell turns on pipefail.
defaults:
  run:
    shell: bash

jobs:
  version:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Check that the tag is the version
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml

  ci:
    needs: version
    uses: ./.github/workflows/ci.yaml

  deny:
    needs: version
    uses: ./.github/workflows/deny.yaml

  # The two build jobs run the dependencies' build scripts, so they can neither publish nor sign.
  linux:
    needs: version
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      # Go checks every module against its checksum database.
      - name: Install the Crossplane CLI and Syft
        run: |
          export GOBIN=$PWD/target/bin GOTOOLCHAIN=auto
          go install github.com/crossplane/crossplane/v2/cmd/crank@v2.2.4
          go install github.com/anchore/syft/cmd/syft@v1.44.0
      - name: Build for both architectures
        env:
          CROSSPLANE: target/bin/crank
        run: scripts/package --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - name: Write the SBOMs
        run: PATH=$PWD/target/bin:$PATH scripts/sbom "$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: linux
          path: target/dist
          if-no-files-found: error

  macos:
    needs: version
    strategy:
      matrix:
        include:
          - { runner: macos-15, platform: darwin-arm64 }
          - { runner: macos-15-intel, platform: darwin-amd64 }
    runs-on: ${{ matrix.runner }}
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: make build
      - run: scripts/archive "$PLATFORM" target/release/function-kcl-wasm
      - name: Test an example with the archive's binary
        run: |
          tar -xzf target/dist/*.tar.gz -C "$RUNNER_TEMP"
          cd "$RUNNER_TEMP/function-kcl-wasm-$PLATFORM"
          ./function-kcl-wasm test examples/bucket
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ matrix.platform }}
          path: target/dist
          if-no-files-found: error

  publish:
    needs: [ci, deny, linux, macos]
    runs-on: ubuntu-24.04
    permissions:
      attestations: write
      contents: write
      id-token: write
      packages: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          path: target/dist
          merge-multiple: true
          digest-mismatch: error
      - uses: sigstore/cosign-installer@6f9f17788090df1f26f669e9d70d6ae9567deba6 # v4.1.2
      - name: Install the Crossplane CLI
        run: GOBIN=$PWD/target/bin GOTOOLCHAIN=auto go install github.com/crossplane/crossplane/v2/cmd/crank@v2.2.4

      - name: Push and sign the package and the base image
        id: push
        env:
          CROSSPLANE: target/bin/crank
          TOKEN: ${{ github.token }}
        run: |
          repository=ghcr.io/${GITHUB_REPOSITORY,,}
          digest() { docker buildx imagetools inspect "$repository:$1" --format '{{json .Manifest}}' | jq -er .digest; }
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          scripts/publish "$repository:$GITHUB_REF_NAME"
          package=$(digest "$GITHUB_REF_NAME")
          base=$(digest "$GITHUB_REF_NAME-base")
          cosign sign --yes --recursive "$repository@$package" "$repository@$base"
          printf '%s\n' "repository=$repository" "package=$package" "base=$base" >>"$GITHUB_OUTPUT"
      - name: Attest the package's provenance
        uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        with:
          subject-name: ${{ steps.push.outputs.repository }}
          subject-digest: ${{ steps.push.outputs.package }}
          push-to-registry: true
          create-storage-record: false
      - name: Attest the base image's provenance
        uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        with:
          subject-name: ${{ steps.push.outputs.repository }}
          subject-digest: ${{ steps.push.outputs.base }}
          push-to-registry: true
          create-storage-record: false

      - name: Collect the files and sign their checksums
        run: |
          mkdir target/files
          cp target/dist/{*.tar.gz,*.xpkg,*.spdx.json,install.yaml} package/deploy/autoscaler.yaml package/schema/* target/files
          cd target/files
          sha256sum -- * >../SHA256SUMS
          cosign sign-blob --yes --bundle ../SHA256SUMS.sigstore.json ../SHA256SUMS
      - name: Attest the files' provenance
        uses: actions/attest@1e69f48acb82d1966a394da916b4c1698aa569d6 # v4.2.2
        with:
          subject-checksums: target/SHA256SUMS
      - name: Make the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes target/files/* target/SHA256SUMS*
