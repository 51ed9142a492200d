# The configuration of the stack in compose.yaml.
listen: 0.0.0.0:8787
allowedHosts: [cutover] # the name by which other containers reach it
dataDir: /var/lib/cutover
nats:
  url: ${NATS_URL}
products:
  shop:
    schemas: [app]
    instances:
      prod:
        url: ${SHOP_URL}
