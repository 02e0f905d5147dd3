# The same files as `make image` packs, for machines that have a container engine but no Linux Rust toolchain.
ARG BUILDER=rust:1.95-bookworm

FROM ${BUILDER} AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin bundle-operator \
 && scripts/image rootfs /rootfs target/release/bundle-operator

FROM scratch
COPY --from=build /rootfs /
ENV PATH=/usr/bin
USER 65532:65532
ENTRYPOINT ["/usr/bin/bundle-operator"]
