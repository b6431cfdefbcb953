# From the top of the checkout: docker build -f scripts/packages/Dockerfile -t ferry .

FROM debian:12-slim AS build
COPY . /ferry
RUN /ferry/scripts/package deb

FROM debian:12-slim
RUN --mount=from=build,source=/ferry/dist,target=/packages \
    apt-get update \
    && apt-get install --yes --no-install-recommends /packages/ferry_*.deb \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10000 ferry \
    && install -d -o ferry /var/cache/ferry
USER 10000
ENV XDG_CACHE_HOME=/var/cache/ferry
VOLUME /var/cache/ferry
EXPOSE 8000
ENTRYPOINT ["ferry"]
CMD ["serve", "--host", "0.0.0.0"]
