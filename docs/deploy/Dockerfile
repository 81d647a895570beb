# From the repository's root: docker build -f docs/deploy/Dockerfile -t typehouse:0.1.0 .
FROM golang:1.27 AS build
WORKDIR /src
COPY . .
RUN make build && mkdir /queue

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /src/bin/otelcol-typehouse /src/bin/typehouse /usr/local/bin/
COPY docs/configs/agent.yaml docs/configs/gateway.yaml /etc/typehouse/
COPY --from=build --chown=65532:65532 /queue /var/lib/typehouse
ENV OTLP_GRPC_ADDR=:4317
ENV OTLP_HTTP_ADDR=:4318
ENV HEALTH_ADDR=:13133
ENV METRICS_HOST=0.0.0.0
ENV METRICS_PORT=8888
ENV QUEUE_DIR=/var/lib/typehouse
USER 65532:65532
VOLUME /var/lib/typehouse
EXPOSE 4317 4318 8888 13133
ENTRYPOINT ["/usr/local/bin/otelcol-typehouse"]
CMD ["--config=/etc/typehouse/gateway.yaml"]
