clusters:
  - name: main
    nodes: ["KAFKA_ADDRESS"]

buses:
  - {name: warehouse, cluster: main, group_id: warehouse, schedule: 30s}

dispatchers:
  - name: realtime
    consumers:
      - name: sales
        cluster: main
        group_id: erp
        topics:
          - {topic: orders, conversion: {rules: orders}}
      - name: billing
        cluster: main
        group_id: erp
        topics:
          - {topic: payments, handler: {module: billing, method: take_payment}}
  - name: background
    transport_threads: 1
    processing_threads: 2
    consumers:
      - name: stock
        cluster: main
        group_id: warehouse
        topics:
          - {topic: stock-levels, conversion: {rules: stock}}
      - name: order-history
        cluster: main
        group_id: reporting
        topics:
          - {topic: orders, conversion: {rules: order-events}}

rules:
  - name: orders
    objects:
      - {table: sales.orders, key: [id]}
  - name: stock
    objects:
      - table: warehouse.stock
        key: [sku]
        columns: {sku: $key, name: name, on_hand: onHand, counted_at: $timestamp}
  - name: order-events
    objects:
      - table: sales.order_events
        columns: {order_id: id, status: status, at: $timestamp}
