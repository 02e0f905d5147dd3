# On a tag such as v0.1.0: publishes the image for amd64 and arm64, both charts, and the kubectl plugin.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUST_VERSION: "1.95"

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - run: rustup toolchain install "$RUST_VERSION" --profile minimal && rustup default "$RUST_VERSION"
      - name: Check that the tag is the version
        run: scripts/release version "$GITHUB_REF_NAME"
      - run: make lint-crds lint-generated test-unit

  build:
    needs: check
    strategy:
      matrix:
        include:
          # The older Ubuntu, so that the plugin runs on older C libraries too.
          - {runner: ubuntu-22.04, platform: linux-amd64}
          - {runner: ubuntu-22.04-arm, platform: linux-arm64}
          - {runner: macos-15-intel, platform: darwin-amd64}
          - {runner: macos-15, platform: darwin-arm64}
    runs-on: ${{ matrix.runner }}
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - run: rustup toolchain install "$RUST_VERSION" --profile minimal && rustup default "$RUST_VERSION"
      - name: Build the plugin
        run: |
          cargo build --release --locked --bin kubectl-bundle
          mkdir dist
          tar -czf "dist/kubectl-bundle-$PLATFORM.tar.gz" LICENSE -C target/release kubectl-bundle
      - name: Build the image
        if: runner.os == 'Linux'
        run: make image && mv dist/image.tar "dist/image-$PLATFORM.tar"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist/
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: actions/download-artifact@v4
        with: {path: dist, merge-multiple: true}
      - run: scripts/tools crane helm | tr ':' '\n' >>"$GITHUB_PATH"
      - name: Push the image and the charts
        run: |
          crane auth login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          scripts/release push "$GITHUB_REF_NAME" "ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" dist
      - name: Create the release
        run: |
          cp crds/manifestbundles.yaml dist/
          (cd dist && sha256sum -- * >../SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/* SHA256SUMS
