# Put POSTGRES_PASSWORD, REDIS_PASSWORD and any FEATPICK_ settings in .env: see docs/guide/deployment.md.
name: featpick

x-featpick: &featpick
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 45s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]
  volumes: ["data:/data", "cache:/cache"]
  env_file: [{ path: .env, required: false }]
  environment:
    # A proxy on the host arrives from the network's gateway. Only it may name the caller.
    FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-${NETWORK_PREFIX:-172.29.87}.1}
    FEATPICK_HOME: /data
    FEATPICK_DATABASE_URL: postgresql://featpick:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/featpick
    FEATPICK_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

x-check: &check
  interval: 30s
  timeout: 20s
  start_period: 60s

services:
  api:
    <<: *featpick
    command: [featpick, serve, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      <<: *check
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/ready', trust_env=False).raise_for_status()"]

  worker:
    <<: *featpick
    command: [featpick, worker, --queue, cpu]
    healthcheck:
      <<: *check
      test: [CMD, featpick, worker, --queue, cpu, --check]

  gpu-worker:
    <<: *featpick
    profiles: [gpu]
    build: { context: ., args: { TORCH_INDEX: "" } }
    command: [featpick, worker, --queue, gpu]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]
    healthcheck:
      <<: *check
      test: [CMD, featpick, worker, --queue, gpu, --check]

  migrate:
    <<: *featpick
    command: [featpick, db, upgrade]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  postgres:
    image: postgres:17
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: featpick
      POSTGRES_DB: featpick
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    command: [postgres, -c, max_connections=300]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *check
      interval: 3s
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, "5432", -U, featpick]

  # Nothing in Redis needs to survive: lost messages are sent again.
  redis:
    image: redis:7
    user: redis
    restart: unless-stopped
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    command: [redis-server, --port, "6379", --save, "", --maxmemory-policy, noeviction, --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    healthcheck:
      <<: *check
      interval: 3s
      test: [CMD, redis-cli, -e, -p, "6379", ping]

networks:
  default:
    ipam:
      config:
        - subnet: ${NETWORK_PREFIX:-172.29.87}.0/24
          gateway: ${NETWORK_PREFIX:-172.29.87}.1

volumes:
  data:
  cache:
  postgres:
