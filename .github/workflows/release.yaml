# A tag such as v0.1.0 publishes the package, the base image, the archives, the manifests and the schemas.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check that the tag is the version
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: make test

  publish:
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      CROSSPLANE_VERSION: v2.2.4
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install the Crossplane CLI
        run: |
          curl --fail --silent --show-error --location --output "$RUNNER_TEMP/crossplane" \
            "https://releases.crossplane.io/stable/$CROSSPLANE_VERSION/bin/linux_amd64/crank"
          sudo install "$RUNNER_TEMP/crossplane" /usr/local/bin/
      - name: Build for both architectures
        run: scripts/package --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - name: Push the package and the base image
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          scripts/publish "ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME"
      - name: Make the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          mkdir target/release-files
          cp target/dist/{*.tar.gz,*.xpkg,install.yaml} package/deploy/autoscaler.yaml package/schema/* target/release-files
          cd target/release-files
          sha256sum -- * >../SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes -- * ../SHA256SUMS
