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
unit_tests:
  - name: keeps_busy_ones
    model: busy_zones
    given:
      - input: ref('zones')
        rows: [{ zone: 1, trips: 5 }, { zone: 2, trips: 5000 }]
    expect:
      rows: [{ zone: 2 }]
