# Every field of the configuration file. The test puts its own servers in place of the .invalid names.
clusters:
  - {name: main, nodes: ["kafka.invalid:9092"], parameters: {client.id: of-the-cluster, heartbeat.interval.ms: 200}}

buses:
  - {name: erp, cluster: main, group_id: erp-group, schedule: "CRON_TZ=Europe/Moscow 0 3 * * *", past_end: beginning, publish_positions: true, parameters: {client.rack: a}}
  - {name: shop, cluster: main, group_id: shop, time_lag_limit: 6h}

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
      - name: paced
        cluster: main
        group_id: resting
        topics: [{topic: stock, decode: true, handler: {module: site, method: stock}}]
  - name: second
    consumers:
      - name: shop
        cluster: main
        group_id: shop
        wait_timeout_ms: 100
        retry_for: 2d
        retention: 36500d
        topics:
          - {topic: "shop.public.*", conversion: {rules: mirror}}
          - {topic: deals, conversion: {rules: deals}}
    producers:
      - name: out
        cluster: main
        schedule: 1h
        delivery: exactly_once
        state_topic: markers
        time_lag_limit: "off"
        sending_blocked: false
        parameters: {compression.type: zstd}
        topics:
          - {topic: "events.*"}
          - {topic: parcels, table: app.parcels, body: app.parcel_json, also: {app.parcel_items: [parcel_id]}, skip_received: true}

modules:
  - {name: site, url: "http://service.invalid/site", rate: 2.5, batch: 10, success_when: {status: [ok, duplicate], error: null}}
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
  - name: mirror
    envelope: debezium
    objects:
      - {table: "replica.*", create: true}
  - name: deals
    key_format: text
    empty_values: keep
    decimal: ","
    date_order: dmy
    objects:
      - when: {type: [saved, removed]}
        root: data
        table: app.deals
        key: [id]
        merge: true
        version: revision
        insert_only: [opened]
        delete_when: {../type: removed}
        on_tombstone: delete
        match_rest: true
        columns:
          revision: {path: ../revision, required: true}
          stage: {path: stage, map: {1: open, 0: null}, unmapped: fail}
          total: {path: cents, sql: "value::numeric / 100"}
          buyer_id: {path: buyer, lookup: {table: app.buyers, by: ref, take: id, missing: create}}
        rows:
          - {path: lines, table: app.deal_lines, parent: {deal_id: id}, match_rest: true, columns: {line: $index}}

settings:
  {backlog_limit: 5000, position_history: 50, message_retention: 36500d, finished_size_limit: 20GiB, hash_retention: 36500d,
   journal_retention: 36500d, confirm_moves: false}

alerts:
  {telegram_token: "123:the-bots-token", telegram_chat: "7", telegram_api: "http://service.invalid/telegram", webhook_url: "",
   console_url: "http://service.invalid/console", language: ru, time_lag_limit: 30m, delay: 1h}
