# Build from the repository's root: docker build -f docs/deploy/Dockerfile -t tidemark .
FROM golang:1.26 AS build
ARG VERSION=""
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X tidemark/internal/cli.release=$VERSION" -o /out/tidemark ./cmd/tidemark \
    && mkdir /out/data /out/tmp

# There is no PostgreSQL in this image, so TIDEMARK_DATABASE_URL must be set.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /out/ /
USER 65532:65532
ENV TIDEMARK_DATA_DIR=/data
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["/tidemark"]
CMD ["serve", "--listen", ":8080"]
