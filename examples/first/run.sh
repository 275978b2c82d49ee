#!/usr/bin/env bash
# Installs an Airflow, slows one query of the DAG in dags/, and checks that change with real runs.
# Needs Node 20 or later, Python 3.11 or 3.12, and git. Flags are passed on to `longpole check`.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
airflow=$here/../airflow/airflow.sh
"$airflow" install 3
python=$(dirname "$("$airflow" home 3)")/venv3/bin/python

repository=$(mktemp -d)
trap 'rm -rf "$repository"' EXIT
cd "$repository"
cp -R "$here/dags" dags
git init --quiet
git add dags
git -c user.name=longpole -c user.email=longpole@localhost -c commit.gpgsign=false commit --quiet --no-verify -m 'Add the DAG'
cp "$here/slower.sql" dags/sql/revenue.sql
echo "The change gives dags/sql/revenue.sql one more column, from a subquery." >&2

node "$here/../../dist/cli/index.js" check --airflow-url local --python "$python" --base-ref HEAD \
  --min-change 1s --fail-on never "$@"
