# The sample shop in PostgreSQL, and recsys fed from it. docs/docker.md says how to run it.
services:
  database:
    image: postgres:17
    environment:
      POSTGRES_USER: shop
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?choose a password}
    volumes:
      - ./data/shop:/shop:ro
      - ./data/database/tables.sql:/docker-entrypoint-initdb.d/tables.sql:ro
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which opens only once the tables are filled.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=shop]
      interval: 2s
      retries: 30

  recsys:
    build: .
    depends_on:
      database: { condition: service_healthy }
    environment:
      PGPASSWORD: ${DATABASE_PASSWORD}
      RECSYS_REBUILD_EVERY: 1h
    ports: ["127.0.0.1:8000:8000"]
    volumes:
      - ./data/database:/data:ro
      - recsys:/var/lib/recsys
    restart: unless-stopped

volumes:
  database:
  recsys:
