# From the repository's root: docker build -f deploy/Dockerfile -t arrayview:0.1.0 .
FROM node:20-bookworm-slim AS build
WORKDIR /opt/arrayview
COPY . .
# Installing also builds.
RUN npm ci && npm prune --omit=dev --ignore-scripts && rm -r dist/bench

FROM node:20-bookworm-slim
WORKDIR /opt/arrayview
COPY --from=build /opt/arrayview/package.json ./
COPY --from=build /opt/arrayview/node_modules node_modules
COPY --from=build /opt/arrayview/dist dist
RUN install -d -o node -g node /data
# The memory settings that `arrayview up` gives its processes.
ENV MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=134217728 MALLOC_ARENA_MAX=1 \
  GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=16777216
USER 1000:1000
VOLUME /data
EXPOSE 7070 7071 7072
ENTRYPOINT ["node", "--initial-old-space-size=256", "--min-semi-space-size=16", "/opt/arrayview/dist/cli/main.js"]
CMD ["--help"]
