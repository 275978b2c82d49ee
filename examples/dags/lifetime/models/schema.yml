version: 2
models:
  - name: orders
    columns:
      - name: order_id
        tests: [not_null]
