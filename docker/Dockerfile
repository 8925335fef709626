# Two images, built from the repository's root:
#   docker build -f docker/Dockerfile --target arena -t upcard-arena .
#   docker build -f docker/Dockerfile --target bot -t upcard-bot .

# This stage has a C compiler, so Upcard's core is compiled.
FROM python:3.12-bookworm AS build
COPY pyproject.toml README.md LICENSE /opt/source/
COPY tools/compile_core.py tools/run_mypyc.py /opt/source/tools/
COPY proto /opt/source/proto
COPY sdk /opt/source/sdk
COPY referee /opt/source/referee
RUN python -m venv /opt/upcard && /opt/upcard/bin/pip install --no-cache-dir /opt/source
# More packages for the bots, as in --build-arg PACKAGES="scipy torch".
ARG PACKAGES=""
RUN if [ -n "$PACKAGES" ]; then /opt/upcard/bin/pip install --no-cache-dir $PACKAGES; fi

FROM python:3.12-slim-bookworm AS base
COPY --from=build /opt/upcard /opt/upcard
RUN useradd --uid 1000 --create-home upcard
ENV PATH=/opt/upcard/bin:$PATH
ENTRYPOINT ["upcard"]

# Plays the bot mounted at /bot, at UPCARD_SERVER with UPCARD_TOKEN.
FROM base AS bot
USER upcard
CMD ["connect", "/bot"]

FROM base AS arena
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap \
    && rm -rf /var/lib/apt/lists/*
RUN install --directory --owner upcard --mode 700 /srv/arena
COPY docker/healthcheck.py /opt/healthcheck.py
USER upcard
VOLUME /srv/arena
EXPOSE 7700 8000 8443
HEALTHCHECK --interval=10s --timeout=10s --start-period=60s \
    CMD ["python", "/opt/healthcheck.py", "127.0.0.1:7700", "/srv/arena/certificate.pem"]
CMD ["serve", "/srv/arena", "--listen", "0.0.0.0:7700", "--web", "0.0.0.0:8000", \
    "--web-tls", "0.0.0.0:8443"]
