# Gives early word of a release that breaks Longpole. It does not decide what lands.
name: Smoke test
on:
  schedule: [{ cron: '23 5 * * *' }]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  newest:
    runs-on: ubuntu-latest # it has PostgreSQL
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - uses: actions/setup-python@v6
        with:
          python-version: '3.11'
      - run: npm ci
      - run: npm run smoke -- --strict
