version: 2
updates:
  - package-ecosystem: cargo
    directories: ["/", "/fuzz"]
    schedule:
      interval: weekly
    groups:
      # Wasmtime's crates must all have one version, and an update of the sandbox gets its own review.
      wasmtime:
        patterns: ["wasmtime*"]
      compatible:
        exclude-patterns: ["wasmtime*"]
        update-types: [minor, patch]
    ignore:
      # Stay on one long-term support release of Wasmtime, and take its patches.
      - dependency-name: "wasmtime*"
        update-types: ["version-update:semver-major"]

  - package-ecosystem: github-actions
    directory: /
    schedule:
      interval: weekly
    groups:
      actions:
        patterns: ["*"]
