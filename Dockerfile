# The full image has the compiler that better-sqlite3 needs when it cannot download its binary.
FROM node:22-bookworm AS build
WORKDIR /app
COPY . .
RUN npm ci && npm prune --omit=dev --ignore-scripts

FROM node:22-bookworm-slim
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY --from=build /app/proto proto
RUN ln -s /app/dist/apps/cli/src/main.js /usr/local/bin/eddy && install -d -o node -g node /data
USER node
WORKDIR /data
ENV NODE_ENV=production EDDY_HOST=0.0.0.0 EDDY_PORT=4700
EXPOSE 4700
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s --retries=6 \
  CMD ["node", "-e", "fetch('http://127.0.0.1:' + process.env.EDDY_PORT + '/health').then((reply) => process.exit(reply.ok ? 0 : 1))"]
ENTRYPOINT ["eddy"]
CMD ["serve"]
