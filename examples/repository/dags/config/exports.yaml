export_sales:
  invoices: 200000
  refunds: 20000
export_stock:
  shelves: 50000
  deliveries: 100000
