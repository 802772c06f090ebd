# Settings come from a file `.env` beside this one. docs/running/install.md shows how to write it.

x-service: &service
  restart: unless-stopped
  networks: [inside]
  security_opt: ["no-new-privileges:true"]

x-ivfclinic: &ivfclinic
  <<: *service
  build: .
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  volumes: ["data:/data"]
  environment:
    DATABASE_URL: postgresql://ivfclinic:${DATABASE_PASSWORD:?Set it in .env}@database:5432/ivfclinic
    REDIS_URL: redis://:${BROKER_PASSWORD:?Set it in .env}@broker:6379/0
    IVFCLINIC_SECRET: ${IVFCLINIC_SECRET:?Set it in .env}
    IVFCLINIC_URL: https://${IVFCLINIC_HOST:?Set it in .env}
    TIME_ZONE: ${TIME_ZONE:?Set it in .env}
    IVFCLINIC_BACKUP_KEY: ${IVFCLINIC_BACKUP_KEY:-}
    IVFCLINIC_SECOND_FACTOR: ${IVFCLINIC_SECOND_FACTOR:-}
    IVFCLINIC_IDLE_MINUTES: ${IVFCLINIC_IDLE_MINUTES:-}
    IVFCLINIC_OIDC_ISSUER: ${IVFCLINIC_OIDC_ISSUER:-}
    IVFCLINIC_OIDC_CLIENT_ID: ${IVFCLINIC_OIDC_CLIENT_ID:-}
    IVFCLINIC_OIDC_SECRET: ${IVFCLINIC_OIDC_SECRET:-}
    IVFCLINIC_OIDC_NAME: ${IVFCLINIC_OIDC_NAME:-}
    IVFCLINIC_HL7_PORT: ${IVFCLINIC_HL7_PORT:-}
    IVFCLINIC_DICOM_PORT: ${IVFCLINIC_DICOM_PORT:-}
    IVFCLINIC_SENDERS: ${IVFCLINIC_SENDERS:-}
    IVFCLINIC_INBOX: ${IVFCLINIC_INBOX:-}
    IVFCLINIC_QUIET_HOURS: ${IVFCLINIC_QUIET_HOURS:-}
  depends_on:
    migrate: {condition: service_completed_successfully}
    broker: {condition: service_started}

x-check: &check
  interval: 30s
  timeout: 20s
  start_period: 60s

services:
  migrate:
    <<: *ivfclinic
    command: [migrate]
    restart: "no"
    depends_on:
      database: {condition: service_healthy}

  web:
    <<: *ivfclinic
    command: [web, --host, 0.0.0.0, --port, "8000"]
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://localhost:8000/health/')"]

  tracking:
    <<: *ivfclinic
    command: [worker, tracking]
    healthcheck:
      <<: *check
      test: [CMD, ivfclinic, health, --only, tracking]

  training:
    <<: *ivfclinic
    command: [worker, training]
    healthcheck:
      <<: *check
      test: [CMD, ivfclinic, health, --only, training]

  # Off unless `.env` has COMPOSE_PROFILES=feeds. See docs/running/feeds.md.
  feeds:
    <<: *ivfclinic
    profiles: [feeds]
    command: [feeds]
    networks: [inside, senders]
    ports:
      - ${IVFCLINIC_FEEDS_ADDRESS:-127.0.0.1}:${IVFCLINIC_HL7_PORT:-2575}:${IVFCLINIC_HL7_PORT:-2575}
      - ${IVFCLINIC_FEEDS_ADDRESS:-127.0.0.1}:${IVFCLINIC_DICOM_PORT:-11112}:${IVFCLINIC_DICOM_PORT:-11112}
    volumes: ["data:/data", "${IVFCLINIC_INBOX:-inbox}:${IVFCLINIC_INBOX:-/inbox}"]
    healthcheck:
      <<: *check
      test: [CMD, ivfclinic, health, --only, feeds]

  database:
    <<: *service
    image: postgres:15
    # An error's details and its statement can quote a patient's record.
    command: [postgres, -c, log_error_verbosity=terse, -c, log_min_error_statement=panic]
    shm_size: 256mb
    environment:
      POSTGRES_USER: ivfclinic
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?Set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      <<: *check
      interval: 5s
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, ivfclinic]

  # It holds only the numbers of jobs, which the database can give again, so it needs no volume.
  broker:
    <<: *service
    image: redis:7.2
    user: redis
    command: [redis-server, --port, "6379", --save, "", --requirepass, "${BROKER_PASSWORD:?Set it in .env}"]
    environment:
      REDISCLI_AUTH: ${BROKER_PASSWORD:?Set it in .env}
    healthcheck:
      <<: *check
      test: [CMD, redis-cli, -p, "6379", -e, ping]

  proxy:
    <<: *service
    image: caddy:2
    networks: [inside, outside]
    ports: ["443:443"]
    environment:
      IVFCLINIC_HOST: ${IVFCLINIC_HOST:?Set it in .env}
      IVFCLINIC_TLS: ${IVFCLINIC_TLS:-internal}
    volumes: ["./deploy:/etc/caddy:ro", "certificates:/data"]
    depends_on:
      web: {condition: service_healthy}
    healthcheck:
      <<: *check
      test: [CMD, nc, -z, 127.0.0.1, "443"]

networks:
  inside: {internal: true} # no route out, for anything that holds patients' data
  outside: {}
  senders: # connections come in, and none can be made to another machine
    driver_opts: {com.docker.network.bridge.enable_ip_masquerade: "false"}

volumes: {data: {}, database: {}, certificates: {}, inbox: {}}
