FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -ldflags '-s -w' -o dist/image/gateway ./cmd/gateway && mkdir dist/image/empty

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /src/dist/image/gateway /usr/local/bin/gateway
COPY --from=build /src/deploy/headgate.yaml /etc/headgate/headgate.yaml
COPY --from=build --chown=65532:65532 --chmod=700 /src/dist/image/empty /data
ENV HEADGATE_CONFIG=/etc/headgate/headgate.yaml HEADGATE_DATA=/data HEADGATE_LISTEN=0.0.0.0:8080
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/gateway"]
CMD ["run"]
