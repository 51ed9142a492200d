# Untried: this stack has never been started. docs/operations.md says what was checked, and how to use it.
name: cutover

services:
  cutover:
    build: ..
    # Collects the processes that the gateway's servers leave behind.
    init: true
    restart: unless-stopped
    # Longer than the drain, and the last shipment to NATS after it.
    stop_grace_period: 60s
    ports: ["127.0.0.1:8787:8787"]
    environment:
      NATS_URL: nats://cutover:${NATS_PASSWORD:?}@nats:4222
      SHOP_URL: postgres://reader:${READER_PASSWORD:?}@postgres:5432/shop
    volumes:
      - ./cutover.yaml:/etc/cutover/cutover.yaml:ro
      - cutover:/var/lib/cutover
    depends_on:
      nats: { condition: service_started }
      postgres: { condition: service_healthy }

  nats:
    image: nats:2
    restart: unless-stopped
    command: [--jetstream, --store_dir, /data, --user, cutover, --pass, "${NATS_PASSWORD:?}"]
    volumes: ["nats:/data"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_DB: shop
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
      READER_PASSWORD: ${READER_PASSWORD:?}
    volumes:
      - ./shop.sql:/docker-entrypoint-initdb.d/shop.sql:ro
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the server that runs shop.sql does not listen on.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, postgres]
      interval: 2s
      retries: 30

volumes:
  cutover:
  nats:
  postgres:
