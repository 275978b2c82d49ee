version: 2
models:
  - name: stg_orders
    description: One row for each order.
    columns:
      - name: order_id
        tests: [unique]
  - name: customers
    columns:
      - name: customer
        tests: [not_null]
