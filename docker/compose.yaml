# Three replicas behind HAProxy, on localhost:8080.
#
#   docker compose -f docker/compose.yaml up --build
#   MODELS=$PWD/models MCD_MODEL=/models/mine.keras docker compose -f docker/compose.yaml up --build
#
# Each replica is a service of its own, since Compose restarts the copies of one service all at once.
name: mcdrop

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  ulimits:
    nofile: 16384

x-replica: &replica
  <<: *confined
  build:
    context: ..
    dockerfile: docker/Dockerfile
  environment:
    MCD_WATCH: "true"
    # These are passed on only when they are set.
    MCD_MODEL:
    MCD_TASK:
    MCD_CLASSES:
    MCD_CALIBRATION:
    MCD_API_KEY:
  volumes: ["${MODELS:-.}:/models:ro"]
  cpus: 1
  mem_limit: 512m
  stop_grace_period: 40s # --drain-delay, --request-timeout, and some to spare

services:
  replica-1: *replica
  replica-2: *replica
  replica-3: *replica
  haproxy:
    <<: *confined
    image: haproxy:2.6
    environment:
      LISTEN: ":8080"
      REPLICA_1: replica-1:8080
      REPLICA_2: replica-2:8080
      REPLICA_3: replica-3:8080
    volumes: ["./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    ports: ["${PUBLISH:-127.0.0.1:8080}:8080"]
    depends_on: [replica-1, replica-2, replica-3]
