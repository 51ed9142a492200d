# Untried: this image has never been built or run. docs/operations.md says what was checked.
FROM node:26-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
# Without scripts, since `prepare` builds, and the source is not here yet.
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:26-slim
ENV NODE_ENV=production
WORKDIR /app
COPY --from=build /app/package.json /app/LICENSE ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
RUN chmod +x dist/cli/main.js && ln -s /app/dist/cli/main.js /usr/local/bin/cutover \
  && install -d -o node -g node -m 700 /var/lib/cutover
# The user `node`, by number so that Kubernetes can tell that it is not root.
USER 1000:1000
# Every command finds the cutover.yaml that is mounted here.
WORKDIR /etc/cutover
VOLUME /var/lib/cutover
EXPOSE 8787
HEALTHCHECK --interval=10s --timeout=5s --start-period=15s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:8787/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["cutover"]
CMD ["serve", "--json"]
