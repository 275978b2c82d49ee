#!/usr/bin/env bash
# Lints the Python, then tests the parser on Airflow 2 and 3. No Airflow server is started.
# With --install-only, prints the two exports that the tests need. Other arguments go to vitest.
set -euo pipefail

cd "$(dirname "$0")/../.."
root=${LONGPOLE_AIRFLOW_DIR:-${TMPDIR:-/tmp}/longpole-airflow-$(id -u)}

install() {
  local lock=examples/repository/locks/$1.txt venv=$root/$1
  cmp -s "$lock" "$venv/lock.txt" && return
  echo "Installing $lock into $venv" >&2
  "$root/uv/bin/uv" venv --quiet --clear --no-python-downloads --python '>=3.11,<3.13' "$venv"
  "$root/uv/bin/uv" pip sync --quiet --compile-bytecode --python "$venv" "$lock"
  cp "$lock" "$venv/lock.txt"
}

for major in 2 3; do
  examples/airflow/airflow.sh install $major
  install parse$major
done
# dbt's dependencies conflict with Airflow's, so it lives with the linters and is linked in beside each interpreter.
install tools
for major in 2 3; do ln -sf "$root/tools/bin/dbt" "$root/parse$major/bin/dbt"; done

export LONGPOLE_PYTHON_2=$root/parse2/bin/python LONGPOLE_PYTHON_3=$root/parse3/bin/python
if [[ ${1:-} == --install-only ]]; then
  printf 'export LONGPOLE_PYTHON_2=%q\nexport LONGPOLE_PYTHON_3=%q\n' "$LONGPOLE_PYTHON_2" "$LONGPOLE_PYTHON_3"
  exit
fi

"$root/tools/bin/ruff" check --no-cache
"$root/tools/bin/ruff" format --no-cache --check
"$root/tools/bin/mypy"
npx vitest run --project python "$@"
