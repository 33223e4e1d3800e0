# echo "MONGODB_PASSWORD=$(openssl rand -hex 24)" > .env
# docker compose up --detach --scale worker=4
name: qcassay

x-qcassay: &qcassay
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  mongo:
    image: mongo:7.0
    command: [mongod, --auth, --bind_ip_all, --quiet, --wiredTigerCacheSizeGB, "1"]
    environment:
      MONGO_INITDB_ROOT_USERNAME: qcassay
      MONGO_INITDB_ROOT_PASSWORD: ${MONGODB_PASSWORD:?set it in .env, to letters and digits}
    volumes: ["database:/data/db"]
    networks: [database]
    restart: unless-stopped
    healthcheck:
      # By its name, since the image first starts a server on loopback alone to create the user.
      test: [CMD, mongosh, --quiet, --host, mongo, --eval, "db.adminCommand('ping')"]
      interval: 10s
      timeout: 10s
      start_period: 60s

  server:
    <<: *qcassay
    command: [qcassay, serve, --host, 0.0.0.0, --port, "8400", --behind-proxy, --workers, "0"]
    environment:
      QCASSAY_MONGODB_URI: mongodb://qcassay:${MONGODB_PASSWORD}@mongo/qcassay?authSource=admin
    # Plain HTTP, so on the host's loopback only. For other machines, put a proxy with TLS in front.
    ports: ["127.0.0.1:${QCASSAY_PORT:-8400}:8400"]
    volumes: ["data:/srv/data"]
    networks: [database, work, default]
    depends_on:
      mongo: { condition: service_healthy }
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8400/healthz', trust_env=False).raise_for_status()"]
      interval: 10s
      timeout: 10s
      start_period: 60s

  # Runs once, so that the workers need never see the administrator's token.
  worker-token:
    <<: *qcassay
    restart: "no"
    command:
      - sh
      - -ec
      - |
        test -s /srv/worker-token/token && exit
        export QCASSAY_TOKEN="$$(cat /srv/data/token)"
        qcassay tokens create "compose workers" --role work > /srv/worker-token/token
    environment: &private-server
      QCASSAY_SERVER: http://server:8400
      QCASSAY_ALLOW_HTTP: "1"
    volumes: ["data:/srv/data:ro", "worker-token:/srv/worker-token"]
    networks: [work]
    depends_on:
      server: { condition: service_healthy }

  worker:
    <<: *qcassay
    command:
      - sh
      - -ec
      - |
        export QCASSAY_TOKEN="$$(cat /srv/worker-token/token)"
        exec qcassay worker --cores 1 --health-file worker.health
    environment: *private-server
    volumes: ["worker-token:/srv/worker-token:ro"]
    networks: [work]
    mem_limit: ${WORKER_MEMORY:-4g}
    stop_grace_period: 45s
    depends_on:
      worker-token: { condition: service_completed_successfully }
    healthcheck:
      test: [CMD-SHELL, "find worker.health -mmin -2 | grep -q ."]
      interval: 30s
      start_period: 60s

networks:
  database: { internal: true }
  work: { internal: true }

volumes:
  database:
  data:
  worker-token:
