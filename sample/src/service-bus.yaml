# yaml-language-server: $schema=../../schema.json
serviceBus:
  # The connection comes from SERVICE_BUS_CONNECTION_STRING.
  bindings:
    orders:
      entityType: topic
      producer:
        defaultMessageTimeToLive: 7d
        maxSizeInMegabytes: 2GB
        sessionKey: customerId

    # Two groups, so each gets its own copy of an order.
    orders-to-bill:
      destination: orders
      group: billing
      consumer:
        retry: { attempts: 3 }
        redelivery: [1m, 10m, 1h]

    orders-to-ship:
      destination: orders
      group: shipping-eu
      consumer:
        selector: region = 'EU'
        # One customer's orders in order, and different customers at once.
        sessions: true

    invoices:
      entityType: queue
      producer:
        defaultMessageTimeToLive: 30d
