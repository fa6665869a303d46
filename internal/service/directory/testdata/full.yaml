# Обмен с ERP
clusters:
  - name: "007"
    nodes: ["kafka1.invalid:9092", "kafka2.invalid:9092"]
    parameters: &login {security.protocol: SASL_SSL, sasl.mechanisms: SCRAM-SHA-512, sasl.username: erp, sasl.password: s3cret-пароль}
  - {name: spare, nodes: ["kafka3.invalid:9092"], parameters: *login}
buses:
  - {name: erp, cluster: 007, group_id: erp-group, schedule: "*/5 * * * *", past_end: beginning}
dispatchers:
  - name: default
    processing_threads: 8
    consumers:
      - name: "продажи: a/b #1 $${x}"
        cluster: 007
        group_id: erp-group
        order: key
        parameters: {linger.ms: 5}
        topics:
          - {topic: payments, start: 2026-03-02 09:00, encoding: Windows-1251, handler: {module: app, method: append}}
          - {topic: orders, conversion: {rules: orders, format: "http://v8.1c.ru/"}}
          - {topic: stock, handler: {module: warehouse, method: stock/levels}}
modules:
  - {name: warehouse, url: "https://erp.invalid/hs/kafka", timeout: 5s, headers: {authorization: s3cret-пароль, Content-Type: text/xml}}
rules:
  - name: orders
    timezone: Europe/Moscow
    objects:
      - {table: app.orders, key: [id], columns: {id: Номер, note: $header/note}}
      - type: Документ.ВнутреннийЗаказ
        table: app.orders
        key: [id]
        mode: patch
        delete_when: Пометка
        columns:
          id: {path: "@id", default: 0}
          note: {path: ../Свойства/Вид, map: {001: "a, b", Новый: new, true: "1.10", "x: y": null}}
        rows:
          - {path: Товары/Строка, table: app.calls, parent: {partition: id}, columns: {kafka_offset: $index, key: {default: ""}}}
