# From the repository's root: docker build --file infra/images/offermatch.Dockerfile --tag offermatch:0.1.0 .
FROM python:3.11.14-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY schemas schemas
COPY services services
COPY streams streams
COPY cli cli
RUN python -m venv /opt/offermatch \
    && /opt/offermatch/bin/pip install --no-cache-dir --constraint constraints.txt '.[msk,registry,tokenizers]'

FROM python:3.11.14-slim-bookworm
# LightGBM needs OpenMP. Debian drops old versions, so a pin would soon fail the build.
# A new volume on /data or /srv/triton takes its owner from here.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --no-log-init --uid 10001 --user-group --home-dir /data offermatch \
    && install -d -o offermatch -g offermatch /data /srv/triton
COPY --from=build /opt/offermatch /opt/offermatch
# Compiled loops and pictures are cached in /tmp: the rest of the file system may be read-only.
ENV PATH=/opt/offermatch/bin:$PATH OFFERMATCH_LOG_FORMAT=json NUMBA_CACHE_DIR=/tmp/numba XDG_CACHE_HOME=/tmp/cache
USER 10001:10001
WORKDIR /data
ENTRYPOINT ["offermatch"]
CMD ["worker"]
