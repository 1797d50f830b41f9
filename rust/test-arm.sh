#!/usr/bin/env bash
# Tests the NEON kernels against the portable ones on an x86-64 machine, under emulation.
#
# It needs Debian's qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross, and a Rust with the
# Arm standard library: `rustup target add aarch64-unknown-linux-gnu`, or conda-forge's packages
# rust and rust-std-aarch64-unknown-linux-gnu first on the PATH.
set -euo pipefail
cd "$(dirname "$0")"

export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu"
# conda-forge's Rust may be a release behind the one that the crate asks for.
cargo test --locked --ignore-rust-version --target aarch64-unknown-linux-gnu \
  --package padfold-core --lib kernels::
