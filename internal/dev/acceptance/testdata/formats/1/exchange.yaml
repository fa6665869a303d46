# Every field of the configuration file. The test puts its own servers in place of the .invalid names.
clusters:
  - {name: main, nodes: ["kafka.invalid:9092"], parameters: {client.id: of-the-cluster, heartbeat.interval.ms: 200}}

buses:
  - {name: erp, cluster: main, group_id: erp-group, schedule: "CRON_TZ=Europe/Moscow 0 3 * * *", past_end: beginning, publish_positions: true, parameters: {client.rack: a}}

dispatchers:
  - name: default
    transport_threads: 1
    processing_threads: 3
    consumers:
      - name: sales
        cluster: main
        group_id: erp-group
        wait_timeout_ms: 100
        idempotent: true
        order: key
        parameters: {max.poll.records: 2}
        topics:
          - {topic: orders, start: "2020-01-01T00:00:00Z", conversion: {rules: orders, format: "urn:orders/"}}
      - name: calls
        cluster: main
        group_id: erp-group
        binary: false
        order: strict
        topics:
          - {topic: notes, encoding: windows-1251, handler: {module: app, method: append}}
          - {topic: requests, start: earliest, handler: {module: warehouse, method: orders/new}}
      - {name: resting, cluster: main, group_id: resting, binary: true, reading_blocked: true, processing_blocked: true}

modules:
  - {name: warehouse, url: "http://service.invalid/hs", timeout: 20s, headers: {Authorization: Bearer s3cret, Accept: text/plain}}

rules:
  - name: orders
    timezone: Europe/Moscow
    objects:
      - table: app.orders
        key: [id]
        mode: patch
        delete_when: gone
        columns:
          id: id
          state: {path: state, default: new, map: {Да: paid}}
          paid_at: {path: paidAt, epoch: ms}
        rows:
          - {path: lines, table: app.lines, parent: {order_id: id}, columns: {line: $index, price: price}}
      - {type: Справочник.Склады, table: app.orders, key: [id], deletion_type: СкладСсылка}
