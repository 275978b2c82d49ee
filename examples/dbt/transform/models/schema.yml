models:
  - name: trips
    description: One row for each trip.
    columns:
      - name: trip_id
        data_tests: [unique]
  - name: fares
    columns:
      - name: day
        data_tests: [not_null]
