# docs/operations.md explains it. tests/stack.py runs these commands and health checks natively.

x-ews: &ews
  build: .
  init: true
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Each container has its own scratch space. All data is in PostgreSQL.
  tmpfs: ["/tmp:mode=1777"]
  logging: &logging
    driver: local
  # Not on Redis, so that alerts start without it.
  depends_on:
    postgres: { condition: service_healthy }
  environment:
    EWS_SECRET_KEY: ${EWS_SECRET_KEY:?Set it in .env, as example.env shows}
    DATABASE_URL: postgres://ews:${POSTGRES_PASSWORD:?Set it in .env}@postgres:5432/ews
    REDIS_URL: redis://:${REDIS_PASSWORD:?Set it in .env}@redis:6379
    EWS_HOSTS: ${EWS_HOST:?Set it in .env}
    EWS_URL: https://${EWS_HOST}
    EWS_HTTPS: "true"
    EWS_EMAIL_URL: ${EWS_EMAIL_URL:-}
    EWS_EMAIL_FROM: ${EWS_EMAIL_FROM:-ews@localhost}
    EWS_IDLE_MINUTES: ${EWS_IDLE_MINUTES:-30}
    EWS_REQUIRE_TWO_FACTOR: ${EWS_REQUIRE_TWO_FACTOR:-false}
    EWS_JOB_LOST_SECONDS: ${EWS_JOB_LOST_SECONDS:-45}
    EWS_LOG_LEVEL: INFO
    EWS_DATA_DIR: /tmp/ews

x-check: &check
  interval: 15s
  timeout: 10s
  start_period: 2m

services:
  web:
    <<: *ews
    command: [ews, serve, --host, 0.0.0.0, --port, "8000"]
    # For this machine's proxy alone, since the server trusts its X-Forwarded-Proto.
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      <<: *check
      test:
        - CMD
        - python
        - -c
        - >-
          from http.client import HTTPConnection as To; to = To('127.0.0.1:8000');
          to.request('GET', '/health/ready/'); raise SystemExit(to.getresponse().status != 200)

  worker:
    <<: *ews
    command: [ews, worker, --jobs, learning, imports]
    deploy: { replicas: 2 }
    healthcheck:
      <<: *check
      test: [CMD-SHELL, "find $$EWS_DATA_DIR/learning.pulse -mmin -1 | grep -q ."]

  analyses:
    <<: *ews
    command: [ews, worker, --jobs, analyses]
    healthcheck:
      <<: *check
      test: [CMD-SHELL, "find $$EWS_DATA_DIR/analyses.pulse -mmin -1 | grep -q ."]

  notifier:
    <<: *ews
    command: [ews, notifier]
    healthcheck:
      <<: *check
      test: [CMD-SHELL, "find $$EWS_DATA_DIR/notifications.pulse -mmin -1 | grep -q ."]

  beat:
    <<: *ews
    command: [ews, beat]
    healthcheck:
      <<: *check
      test:
        - CMD-SHELL
        - find $$EWS_DATA_DIR/beat.pulse $$EWS_DATA_DIR/deadlines.pulse -mmin -1 | grep -c . | grep -qx 2

  postgres:
    image: postgres:17
    user: postgres
    restart: unless-stopped
    logging: *logging
    shm_size: 256mb
    command:
      - postgres
      - --port=5432
      # Failed statements and their errors quote patients' values.
      - --log_min_messages=log
      - --log_min_error_statement=panic
      - --log_error_verbosity=terse
      # Frees the locks of a container that vanished.
      - --tcp_keepalives_idle=30
      - --tcp_keepalives_interval=5
    environment:
      POSTGRES_USER: ews
      POSTGRES_DB: ews
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      <<: *check
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=ews]

  # It only wakes workers, so it keeps nothing.
  redis:
    image: redis:7
    user: redis
    restart: unless-stopped
    logging: *logging
    command:
      [redis-server, --bind, 0.0.0.0, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      <<: *check
      test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]

volumes:
  database:
