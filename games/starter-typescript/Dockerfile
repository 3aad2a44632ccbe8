# Run `npm run build` first. To run the game on Node, build with --build-arg ROOMD=roomd:node.
ARG ROOMD=roomd
FROM ${ROOMD}
# Rooms belong to this folder's name, so keep it from one version to the next.
COPY dist /game/GAME_NAME
