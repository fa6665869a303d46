# The first release accepted all of this. Much of it is unsafe or odd, and it must load for good.
clusters:
  - name: main
    nodes: ["127.0.0.1:1"]
    parameters:
      socket.timeout.ms: 1000
      session.timeout.ms: 6000
      heartbeat.interval.ms: 2000
      fetch.max.bytes: 1
      receive.message.max.bytes: 100000000
      topic.metadata.refresh.interval.ms: 10000
      schema.registry.url: http://127.0.0.1:1
buses:
  - {name: erp, cluster: main, group_id: erp, schedule: "0 3 1 * MON"}
modules:
  - {name: app, url: "http://127.0.0.1:1/hs"}
dispatchers:
  - name: d
    processing_threads: 256
    consumers:
      - name: c
        cluster: main
        group_id: erp
        topics:
          - {topic: shadowed, handler: {module: app, method: append}}
          - {topic: rivals, conversion: {rules: rivals}}
          - {topic: odd, conversion: {rules: odd}}
rules:
  - name: rivals
    objects:
      - {table: app.orders, key: [id]}
      - {table: app.customers, key: [id], columns: {id: customer/id}}
  - name: odd
    objects:
      - table: app.orders
        key: [id]
        delete_when: "status == 1"
        columns:
          id: $offset
          total: totalCents / 100
          note: {path: ../../note, map: {"-": null}}
          took: ns:took
        rows:
          - {path: "lines[*]", table: app.customers, parent: {id: id}}
      - {type: User, table: tidemark.users, columns: {name: name}}
