# A broker and a gateway. In this folder:
#   ./make-credentials credentials broker localhost
#   echo EXPORT=/path/to/export >.env
#   docker compose up --build
name: faultlore

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

services:
  broker:
    <<: *confined
    image: eclipse-mosquitto:2.0
    user: "1883:1883"
    command: [mosquitto, -c, /etc/mosquitto/faultlore/faultlore.conf]
    # For clients on other machines, set LISTEN to this machine's address.
    ports: ["${LISTEN:-127.0.0.1}:8883:8883"]
    volumes:
      - ./mosquitto/faultlore.conf:/etc/mosquitto/faultlore/faultlore.conf:ro
      - ./mosquitto/acl:/etc/mosquitto/faultlore/acl:ro
      - ./credentials/ca.crt:/etc/mosquitto/faultlore/ca.crt:ro
      - ./credentials/broker.crt:/etc/mosquitto/faultlore/broker.crt:ro
      - ./credentials/broker.key:/etc/mosquitto/faultlore/broker.key:ro
      - ./credentials/passwords:/etc/mosquitto/faultlore/passwords:ro

  gateway:
    <<: *confined
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    depends_on: [broker]
    mem_limit: 1g
    tmpfs: [/tmp]
    command:
      - run
      - /export
      - --state=/var/lib/faultlore
      - --broker=mqtts://broker:8883
      - --ca=/run/secrets/ca.crt
      - --username=gateway
      - --password-file=/run/secrets/gateway.password
    secrets: [ca.crt, gateway.password]
    volumes:
      - ${EXPORT:?set EXPORT to a folder that train wrote}:/export:ro
      - state:/var/lib/faultlore

secrets:
  ca.crt:
    file: credentials/ca.crt
  gateway.password:
    file: credentials/gateway.password

volumes:
  state:
