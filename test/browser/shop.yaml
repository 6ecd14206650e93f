bindings:
  billing:
    destination: orders
    group: billing
    consumer: { selector: "region = 'EU'", redelivery: [1m] }
  audit:
    destination: orders
    group: audit
    consumer: { subscription: { forwardTo: archive } }
  archive: { entityType: queue }
  hostile: { entityType: queue }
  jobs: { entityType: queue }
