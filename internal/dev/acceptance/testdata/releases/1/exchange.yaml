# The test puts its own server in place of kafka.invalid.
clusters:
  - name: main
    nodes: ["kafka.invalid:9092"]
    parameters:
      {security.protocol: SASL_PLAINTEXT, sasl.mechanism: PLAIN, sasl.username: erp, sasl.password: the login's password,
       heartbeat.interval.ms: 200, max.poll.records: 25}

dispatchers:
  - name: default
    consumers:
      - name: events
        cluster: main
        group_id: erp
        wait_timeout_ms: 100
        order: key
        idempotent: true
        topics: [{topic: events, handler: {module: app, method: take}}]
      - name: steps
        cluster: main
        group_id: erp
        wait_timeout_ms: 100
        order: strict
        topics: [{topic: steps, handler: {module: app, method: take}}]
      - name: sales
        cluster: main
        group_id: erp
        wait_timeout_ms: 100
        topics: [{topic: orders, conversion: {rules: orders}}]

rules:
  - name: orders
    objects:
      - table: app.orders
        key: [id]
        rows: [{path: lines, table: app.lines, parent: {order_id: id}, columns: {line: $index, sku: sku}}]
