#!/usr/bin/env bash
# A throw-away Airflow on loopback, with PostgreSQL and the DAGs in examples/dags.
# Needs Python 3.11 or 3.12, git, curl and PostgreSQL's server programs. 2.4 and 3-celery-fab also need micromamba.
# A version is the name of a lock file here. One Airflow 2 and one Airflow 3 can run at a time.
# Examples that use a feature which a version lacks show there as import errors.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
command=${1:-}
version=${2:-3}
major=${version:0:1}
lock=${LONGPOLE_AIRFLOW_LOCK:-$here/airflow$version.txt}
if [[ ! $command =~ ^(install|start|stop|home)$ || ! -f $lock ]]; then
  echo "usage: $0 install|start|stop|home [2|3|2.4|2.7|2.9|3.0|3.1|3.3|3-celery-fab]" >&2
  exit 2
fi

root=${LONGPOLE_AIRFLOW_DIR:-${TMPDIR:-/tmp}/longpole-airflow-$(id -u)}
venv=$root/venv$version
home=$root/airflow$major
port=1808$major
db_port=1543$major
redis_port=16379
url=http://127.0.0.1:$port

postgres() {
  local program
  program=$(find /usr/lib/postgresql -name "$1" -type f 2>/dev/null | sort -V | tail -n 1 || true)
  program=${program:-$(command -v "$1")} || { echo "Install PostgreSQL: $1 was not found." >&2; exit 2; }
  shift
  # PostgreSQL refuses to run as root.
  if [[ $(id -u) == 0 ]]; then (cd / && runuser -u postgres -- "$program" "$@"); else "$program" "$@"; fi
}

# Prints the folder of a package's programs.
from_conda() {
  local prefix=$root/conda-${1%=*}
  [[ -d $prefix ]] || micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$1" >&2
  echo "$prefix/bin"
}

install() {
  cmp -s "$lock" "$venv/lock.txt" && return
  echo "Installing Airflow $version into $venv" >&2
  if [[ ! -x $root/uv/bin/uv ]]; then
    python3 -m venv "$root/uv"
    "$root/uv/bin/pip" install --quiet uv==0.13.15
  fi
  local python='>=3.11,<3.13'
  if [[ $version == 2.4 ]]; then python=$(from_conda python=3.10)/python; fi
  "$root/uv/bin/uv" venv --quiet --clear --no-python-downloads --python "$python" "$venv"
  "$root/uv/bin/uv" pip sync --quiet --compile-bytecode --python "$venv" "$lock"
  cp "$lock" "$venv/lock.txt"
}

configure() {
  export PATH=$venv/bin:$PATH AIRFLOW_HOME=$home PYTHONWARNINGS=ignore PYTHONPATH=$home/dags
  # `npm run test:python` installs dbt here, for the DAG `building`.
  if [[ -x $root/tools/bin/dbt ]]; then export LONGPOLE_DBT=$root/tools/bin/dbt; fi
  export AIRFLOW__DATABASE__SQL_ALCHEMY_CONN=postgresql+psycopg2://airflow@127.0.0.1:$db_port/postgres
  export AIRFLOW__CORE__EXECUTOR=LocalExecutor AIRFLOW__CORE__PARALLELISM=${LONGPOLE_AIRFLOW_SLOTS:-16}
  export AIRFLOW__CORE__LOAD_EXAMPLES=False AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION=False
  export AIRFLOW__CORE__HOSTNAME_CALLABLE=compat.loopback_name
  export AIRFLOW__CORE__MIN_SERIALIZED_DAG_UPDATE_INTERVAL=5 AIRFLOW__CORE__MIN_SERIALIZED_DAG_FETCH_INTERVAL=1
  # On a small, busy machine the usual time limits fail tasks that have done nothing wrong.
  export AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT=120 AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT=120
  if [[ $major == 2 ]]; then
    export AIRFLOW__API__AUTH_BACKENDS=airflow.api.auth.backend.basic_auth,airflow.api.auth.backend.session
    export AIRFLOW__WEBSERVER__BASE_URL=$url AIRFLOW__USAGE_DATA_COLLECTION__ENABLED=False
    export AIRFLOW__SCHEDULER__DAG_DIR_LIST_INTERVAL=5 AIRFLOW__SCHEDULER__MIN_FILE_PROCESS_INTERVAL=120
    export AIRFLOW__SCHEDULER__PARSING_PROCESSES=1
    # Before 2.10 no parse can be asked for.
    if [[ $version != 2 ]]; then export AIRFLOW__SCHEDULER__MIN_FILE_PROCESS_INTERVAL=20; fi
  else
    export AIRFLOW__API__BASE_URL=$url AIRFLOW__CORE__EXECUTION_API_SERVER_URL=$url/execution/
    AIRFLOW__API_AUTH__JWT_SECRET=$(python -c 'import secrets; print(secrets.token_hex(40))')
    export AIRFLOW__API_AUTH__JWT_SECRET
    export AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS=admin:admin,viewer:viewer
    export AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE=$home/passwords.json
    export AIRFLOW__DAG_PROCESSOR__REFRESH_INTERVAL=5 AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL=120
    export AIRFLOW__DAG_PROCESSOR__PARSING_PROCESSES=1 AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_STORAGE_PATH=$home/bundles
    echo '{"admin": "admin", "viewer": "viewer"}' >"$home/passwords.json"
  fi
  if [[ $version == 3-celery-fab ]]; then
    export AIRFLOW__CORE__EXECUTOR=CeleryExecutor AIRFLOW__CELERY__WORKER_CONCURRENCY=$AIRFLOW__CORE__PARALLELISM
    export AIRFLOW__CELERY__BROKER_URL=redis://127.0.0.1:$redis_port/0
    export AIRFLOW__CORE__AUTH_MANAGER=airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager
  fi
  if [[ $version == 3 ]]; then
    export AIRFLOW__DAG_PROCESSOR__DAG_IMPORTER_CONFIGS='["airflow.sdk.importers.yaml_importer.YamlDagImporter"]'
    export AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST='[
      {"name": "dags-folder", "classpath": "airflow.dag_processing.bundles.local.LocalDagBundle", "kwargs": {}},
      {"name": "git", "classpath": "airflow.providers.git.bundles.git.GitDagBundle",
       "kwargs": {"repo_url": "'$home'/repo", "tracking_ref": "main"}}]'
    git init --quiet --initial-branch main "$home/repo"
    git -C "$home/repo" -c user.name=longpole -c user.email=longpole@localhost commit --quiet --allow-empty -m Start
  fi
}

# Each service gets its own process group, so that stop ends its workers and nothing else.
launch() {
  set -m
  "$@" >"$home/${2##*/}.log" 2>&1 </dev/null &
  set +m
  echo $! >>"$home/pids"
}

stop() {
  if [[ -f $home/pids ]]; then
    local pid groups=()
    while read -r pid; do
      # An id left from before a reboot may belong to another program by now.
      if ps -o command= -p "$pid" | grep -qiE 'airflow|gunicorn|celery|redis'; then groups+=("-$pid"); fi
    done <"$home/pids"
    if ((${#groups[@]})); then
      kill -TERM -- "${groups[@]}" 2>/dev/null || true
      sleep 4
      kill -KILL -- "${groups[@]}" 2>/dev/null || true
    fi
    rm "$home/pids"
  fi
  if [[ -f $home/db/postmaster.pid ]]; then postgres pg_ctl stop --silent -D "$home/db" -m immediate || true; fi
}

set_up() {
  if [[ $version == 2.4 ]]; then
    airflow db upgrade
    sed -E 's/, "include_deferred": \w+//' "$here/pools.json" >"$home/pools.json"
  else
    airflow db migrate
    cp "$here/pools.json" "$home/pools.json"
  fi
  airflow pools import "$home/pools.json"
  [[ $major == 2 || $version == 3-celery-fab ]] || return 0
  # A cheap hash: Airflow 2 checks the password on every request.
  printf 'from flask_appbuilder.const import AUTH_DB\nAUTH_TYPE = AUTH_DB\nFAB_PASSWORD_HASH_METHOD = "pbkdf2:sha256:1000"\n' >"$home/webserver_config.py"
  if [[ $major == 3 ]]; then airflow fab-db migrate; fi
  airflow sync-perm
  for role in Admin Viewer; do
    user=$(echo $role | tr '[:upper:]' '[:lower:]')
    airflow users create -r $role -u "$user" -p "$user" -f "$user" -l "$user" -e "$user@localhost"
  done
}

start() {
  install
  stop
  rm -rf "$home"
  mkdir -p "$home/db"
  cp -R "$here/../dags" "$home/dags"
  if [[ $(id -u) == 0 ]]; then chown postgres "$home/db"; fi
  postgres initdb -D "$home/db" -U airflow -A trust -E UTF8 --no-sync >/dev/null
  postgres pg_ctl start --silent -D "$home/db" -l "$home/db/log" \
    -o "-h 127.0.0.1 -p $db_port -k '' -c fsync=off -c max_connections=200"
  configure
  set_up >"$home/setup.log" 2>&1
  if [[ $major == 2 ]]; then
    launch airflow webserver --hostname 127.0.0.1 --port "$port" --workers 2
  else
    launch airflow api-server --host 127.0.0.1 --port "$port"
    launch airflow dag-processor
  fi
  launch airflow scheduler --skip-serve-logs
  # Before 2.6 the triggerer serves no logs, and has no such flag.
  if [[ $version == 2.4 ]]; then launch airflow triggerer; else launch airflow triggerer --skip-serve-logs; fi
  if [[ $version == 3-celery-fab ]]; then
    printf 'bind 127.0.0.1\nport %s\nsave ""\n' "$redis_port" >"$home/redis"
    launch "$(from_conda redis-server)/redis-server" "$home/redis"
    launch airflow celery worker --skip-serve-logs
  fi
  for _ in $(seq 180); do
    if curl --silent --fail --noproxy '*' --max-time 5 "$url/api/v$((major - 1))/version" >/dev/null; then
      echo "Airflow $version is at $url (admin / admin). Try:"
      echo "  node dist/cli/index.js trace --airflow-url $url -u admin -p admin --dag-id nightly_orders --trigger"
      return
    fi
    sleep 1
  done
  echo "Airflow $version did not start. Its logs are in $home." >&2
  stop
  exit 1
}

mkdir -p "$root"
if [[ $command == home ]]; then echo "$home"; else "$command"; fi
