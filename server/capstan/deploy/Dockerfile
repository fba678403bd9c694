# From the root of a checkout: docker build --tag capstan --file server/capstan/deploy/Dockerfile .
FROM rust:1.95-trixie AS build
WORKDIR /src
COPY . .
RUN make install PREFIX=/out

FROM debian:trixie-slim
# curl is for the health check, and Postgres's client for `capstan backup`.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl postgresql-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 capstan \
    && install -d -o capstan -m 700 /var/lib/capstan
COPY --from=build /out/bin/capstan /usr/local/bin/
USER 10001
ENV CAPSTAN_LISTEN=0.0.0.0:3000 XDG_DATA_HOME=/var/lib
# It holds the secret key.
VOLUME /var/lib/capstan
EXPOSE 3000
HEALTHCHECK --start-period=1m CMD ["curl", "--fail", "--silent", "http://127.0.0.1:3000/readyz"]
ENTRYPOINT ["capstan"]
CMD ["serve"]
