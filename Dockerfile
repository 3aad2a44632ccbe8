# roomd alone, as one static binary. A game goes on top of it: see docs/deploy.md.
# With --target node, the image has Node too, and runs games on it.
ARG BUILDER=rust:1.95-bookworm
ARG NODE=node:24-bookworm-slim

FROM ${BUILDER} AS build
WORKDIR /src
COPY . .
# Line tables would nearly triple the image.
ENV CARGO_PROFILE_RELEASE_DEBUG=false CARGO_PROFILE_RELEASE_STRIP=debuginfo
# Compiled dependencies stay in the cache mounts. roomd's own crates are touched, because cargo goes
# by file times, and the cache may have last seen another checkout.
# --target keeps the flag away from proc macros, which cannot be linked statically.
RUN --mount=type=cache,id=roomd-registry,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,id=roomd-target,target=/src/target,sharing=locked \
    touch */src/lib.rs */*/src/lib.rs ops/src/main.rs ops/build.rs room-runtime/script/build.rs \
 && target=$(rustc --print host-tuple) \
 && RUSTFLAGS='-C target-feature=+crt-static' cargo build --release --locked --target "$target" \
 && mkdir -p /out/data \
 && cp "target/$target/release/roomd" /out/

FROM ${NODE} AS node
COPY --from=build /out/roomd /usr/bin/roomd
COPY --from=build --chown=65532:65532 /out/data /data
ENV ROOMD__APP__GAME_DIR=/game ROOMD__SCRIPT__ENGINE=node
USER 65532:65532
WORKDIR /data
EXPOSE 7710 7711
HEALTHCHECK --interval=5s --timeout=3s --start-period=30s CMD ["roomd", "probe", "127.0.0.1:7711"]
ENTRYPOINT ["roomd"]
CMD ["supervise", "--listen=0.0.0.0:7710", "--admin-listen=0.0.0.0:7711"]

FROM scratch
# Not stripped, so that the stack in a stall report names functions and lines.
COPY --from=build /out/roomd /usr/bin/roomd
COPY --from=build --chown=65532:65532 /out/data /data
ENV PATH=/usr/bin ROOMD__APP__GAME_DIR=/game
USER 65532:65532
WORKDIR /data
EXPOSE 7710 7711
HEALTHCHECK --interval=5s --timeout=3s --start-period=30s CMD ["roomd", "probe", "127.0.0.1:7711"]
ENTRYPOINT ["roomd"]
CMD ["supervise", "--listen=0.0.0.0:7710", "--admin-listen=0.0.0.0:7711"]
