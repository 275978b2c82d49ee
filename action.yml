# Made by `npm run bundle` from src/settings/schema.ts. Edit that file.
name: Longpole
description: Fail a pull request that makes an Airflow DAG slower, and say why.
branding:
  icon: clock
  color: red
inputs:
  airflow-url:
    description: Airflow's address. A path prefix is kept. With `local`, `check` starts a throw-away Airflow from `python`, and really runs the touched tasks and those before them.
  username:
    description: The Airflow user.
  password:
    description: That user's password.
  token:
    description: A bearer token, in place of a password.
  token-command:
    description: A shell command that prints a token. It runs again whenever the token lapses.
  token-header:
    description: The header that carries the token.
    default: Authorization
  mwaa:
    description: Trade the token for an Amazon MWAA session.
    default: "false"
  headers:
    description: "Extra headers for every request, one `Name: value` to a line."
  ca-cert:
    description: "A private CA's certificate: PEM text, or the path of a PEM file."
  request-timeout:
    description: How long one request may take.
    default: 30s
  dag-id:
    description: "The DAGs: a list of ids or globs. `watch` and `trends` take them all by default."
  changed-only:
    description: Keep only the DAGs that the change touched, as `plan` always does.
    default: "false"
  python:
    description: The interpreter that can import the repository's DAGs. With it, Longpole loads the DAGs at both commits. For `plan` and `doctor`, and for dbt's models in `what-if`, it is `python3` by default.
  dbt:
    description: The dbt program, which parses the project at both commits, with no warehouse. By default the one beside `python`, or else on the `PATH`.
  dags-folder:
    description: Where the DAGs are, from the repository's root.
    default: dags
  parse-timeout:
    description: How long one DAG file may take to load.
    default: 30s
  prepare:
    description: A shell command that runs in the copy of each commit just before its DAGs are loaded, such as `dbt parse` or a generator.
  variables-file:
    description: Variables for loading the DAGs, as `airflow variables export` writes them. If Git tracks the file, each commit has its own.
  pools-file:
    description: Pools, as `airflow pools export` writes them. If Git tracks the file, each commit has its own.
  config:
    description: The file of settings by DAG. Without this, `.github/longpole.yml` is read if it exists.
  dag-run-id:
    description: The runs to read, in place of the newest finished. Several runs are several samples.
  runs:
    description: "How many runs to trigger, or how many of the newest to read. The default is 1. It is 20 for `trends`, and 30 for `watch`, `command: record` or `record --external`. From 30 up, `record` also stores every run of the last 14 days."
  end-task-id:
    description: The task at which the path ends, in place of the last to finish.
  external:
    description: Follow the path into other DAGs. `record` stores the links to them, as `watch` always does.
    default: "false"
  trigger:
    description: Start a run and wait for it. Without this, Longpole starts nothing.
    default: "false"
  conf:
    description: The triggered run's `conf`, as a JSON object.
  logical-date:
    description: The triggered run's logical date, in place of now. In UTC unless it names a zone.
  timeout:
    description: How long a triggered run may take before Longpole stops it, and how long an outage is waited out.
    default: 1h
  unpause:
    description: Unpause a paused DAG for the run, and pause it again afterwards.
    default: "false"
  max-parallel:
    description: The most DAGs that are run, or read, at a time.
    default: "4"
  confirm-runs:
    description: Where the base cannot take turns, the most extra runs to trigger when a run looks slower, or when its timing is in doubt.
    default: "1"
  deploy:
    description: A shell command that puts the working folder's code on staging. It gets `LONGPOLE_COMMIT`, and `LONGPOLE_SIDE` as `base` or `change`. With it, the base and the change take turns when a run looks slower. It implies `trigger` and `wait-for-code`.
  max-turns:
    description: The most turns that the base and the change each take.
    default: "3"
  wait-for-code:
    description: "Before triggering, wait until Airflow has this commit: `true` for up to 10 minutes, or a duration."
    default: "false"
  commit:
    description: The commit that Airflow should have, in place of the event's or the checkout's.
  code-settle:
    description: "How long new code may take to reach the scheduler: Airflow's `min_serialized_dag_update_interval`."
    default: 30s
  baseline-file:
    description: Keep the baseline in this file. Otherwise the Action uses its artifact; lacking both, Airflow's earlier runs serve.
  baseline-key:
    description: The name that history is kept under, in place of the DAG's id.
  production-file:
    description: Production's history, as a baseline file. With it, the forecast decides the verdict.
  parallelism:
    description: How many tasks production's Airflow runs at a time, where its API hides that and the history does not show it.
  production-key:
    description: Production's history, as the `key` of the job that records it.
  threshold:
    description: A regression is larger than this share of the baseline.
    default: 10%
  min-change:
    description: A regression is also larger than this.
    default: 5s
  work-threshold:
    description: It is also a regression if the sum of all tasks' work grows by more than this share, and by `min-change`.
  deadline:
    description: "When a run must have ended: `07:00 Europe/Berlin`, or `3h` after it was due. The first DAG of its chain may start up to 18 hours before a time of day. With no zone, that is in UTC."
  fail-on:
    description: "`regression` fails on a regression, a break or a failed run, and `watch` on a new `slower`, `late` or `stopped` finding. `deadline` only reports a slowdown that misses no deadline. `inconclusive` fails as `regression` does, and on that verdict too. `never` only reports."
    default: regression
  deploy-delay:
    description: The longest time from a merge to production. It serves where runs do not name their commits.
    default: 1h
  accept:
    description: "Accept the findings of these, as the label does: `dag`, `dag:task` or `dag:task/model`."
  since:
    description: "The first day that `trends` reviews: `2026-06-01`, `2026-06`, `yesterday`, `this-month`, `last-month`, `90d` or `2w`. By default it reviews 30 days."
  until:
    description: The last day, in the same forms. By default the day on which Airflow was last read.
  note:
    description: Write the verdict to the run's note in Airflow, unless a person has written one.
    default: "false"
  quote-log:
    description: "Show text that may hold secrets: the messages of errors, the names of a log's groups, and the end of a failed task's log."
    default: "false"
  command:
    description: "`check` times a run. `plan` reads the code, and starts nothing. `record` stores production's runs. `watch` does too, and tells what changed in them. `trends` reviews the deadlines."
    default: check
  comment:
    description: "`always`, `on-change` or `never`."
    default: always
  accept-label:
    description: "The label that accepts a slowdown or a break: on a pull request, before the merge or after it, or on `watch`'s issue."
    default: longpole-accept
  key:
    description: Gives this job a comment and an artifact of its own. Set it in a matrix.
  github-token:
    description: The token for comments and artifacts, in place of the job's.
    default: ${{ github.token }}
outputs:
  verdict:
    description: "From `check` and `plan`, the worst verdict: `error`, `failed`, `regression`, `inconclusive`, `untimed`, `no-baseline`, `improvement` or `unchanged`. It is `skipped` if nothing was checked."
  dag-run-id:
    description: The run that was judged, of the worst DAG.
  change-seconds:
    description: The worst DAG's change in adjusted time. Empty without a baseline.
  change-percent:
    description: The same, as a share of the baseline.
  report-file:
    description: The path of the JSON report.
  markdown-file:
    description: "From `trends`: the path of the review as Markdown, short enough for an issue."
  findings:
    description: "From `watch`: how many findings stand."
  new-findings:
    description: How many of them nobody had been told of.
  message:
    description: What is new as plain text for a chat, with a line for each cause. Empty if there is none. From `trends`, the opening lines.
  timeline-file:
    description: The path of the timeline, an HTML page. Empty if there is nothing to draw.
  timeline-url:
    description: The address of the artifact that holds that page. Empty if it was not uploaded.
runs:
  using: node24
  main: dist/action/index.js
  post: dist/action/index.js
