import * as z from 'zod';
import { LongpoleError } from '../model/errors.js';
import * as calendar from './calendar.js';
import * as pairs from './pairs.js';
import * as value from './values.js';
import { LOCAL } from './values.js';

/** `action` is the GitHub Action; the rest are the CLI's commands. */
export type Shell = 'action' | 'check' | 'doctor' | 'plan' | 'record' | 'trace' | 'trends' | 'watch' | 'what-if';

export interface Setting {
  name: string;
  /** The heading that it stands under, in the docs and in `--help`. */
  group: string;
  help: string;
  default?: string;
  /** On the command line it needs no value. */
  isFlag?: boolean;
  env?: string;
  shells: readonly Shell[];
}

const ALL = ['action', 'check', 'plan', 'record', 'trace', 'trends', 'watch', 'what-if'] as const;
const EVERY = [...ALL, 'doctor'] as const;
const RUNNING = ['action', 'check', 'record', 'trace'] as const;
const STORING = ['action', 'check', 'record'] as const;
const SELECTING = [...STORING, 'plan'] as const;
const LOADING = [...SELECTING, 'doctor', 'trends', 'watch', 'what-if'] as const;
const CHECKING = ['action', 'check'] as const;
const JUDGING = [...CHECKING, 'plan'] as const;
const LIMITING = [...JUDGING, 'watch'] as const;
const READING = [...LIMITING, 'trace', 'what-if', 'trends'] as const;
const REVIEWING = ['action', 'trends'] as const;
const WHAT_IF = ['what-if'] as const;
const ACTION = ['action'] as const;

/** Long enough for a deploy to reach a managed Airflow, which can take five minutes. */
export const USUAL_CODE_WAIT_SECONDS = 600;

/** A setting's reader, and what is said of it. */
interface Field<Reader extends z.ZodType> extends Omit<Setting, 'name' | 'group'> {
  reader: Reader;
}

function optional<T>(
  reader: z.ZodType<T, string>,
  shells: Setting['shells'],
  help: string,
  env?: string,
): Field<z.ZodOptional<z.ZodType<T, string>>> {
  return { reader: reader.optional(), help, shells, env };
}

function preset<T>(
  reader: z.ZodType<T, string>,
  fallback: string,
  shells: Setting['shells'],
  help: string,
): Field<z.ZodPrefault<z.ZodType<T, string>>> {
  return { reader: reader.prefault(fallback), help, shells, default: fallback, isFlag: fallback === 'false' };
}

type Grouped<Fields> = { [Key in keyof Fields]: Fields[Key] & Pick<Setting, 'group'> };

function group<Fields extends Record<string, Field<z.ZodType>>>(heading: string, fields: Fields): Grouped<Fields> {
  const entries = Object.entries(fields).map(([key, field]) => [key, { ...field, group: heading }]);
  return Object.fromEntries(entries) as Grouped<Fields>;
}

// The one list of settings: action.yml, the CLI's flags and docs/settings.md are all made from it.
const FIELDS = {
  ...group('Reaching Airflow', {
    airflowUrl: optional(
      value.baseUrl,
      EVERY,
      "Airflow's address. A path prefix is kept. With `local`, `check` starts a throw-away Airflow from `python`, and really runs the touched tasks and those before them.",
      'AIRFLOW_URL',
    ),
    username: optional(value.text, EVERY, 'The Airflow user.', 'AIRFLOW_USERNAME'),
    password: optional(value.verbatim, EVERY, "That user's password.", 'AIRFLOW_PASSWORD'),
    token: optional(value.token, EVERY, 'A bearer token, in place of a password.', 'AIRFLOW_TOKEN'),
    tokenCommand: optional(
      value.verbatim,
      EVERY,
      'A shell command that prints a token. It runs again whenever the token lapses.',
    ),
    tokenHeader: preset(value.headerName, 'Authorization', EVERY, 'The header that carries the token.'),
    mwaa: preset(value.flag, 'false', EVERY, 'Trade the token for an Amazon MWAA session.'),
    headers: optional(
      value.headers,
      EVERY,
      'Extra headers for every request, one `Name: value` to a line.',
      'AIRFLOW_HEADERS',
    ),
    caCert: optional(value.text, EVERY, "A private CA's certificate: PEM text, or the path of a PEM file."),
    requestTimeout: preset(value.positiveSeconds, '30s', EVERY, 'How long one request may take.'),
  }),
  ...group('Choosing DAGs', {
    dagId: optional(
      value.list,
      ALL,
      'The DAGs: a list of ids or globs. `watch` and `trends` take them all by default.',
    ),
    changedOnly: preset(
      value.flag,
      'false',
      SELECTING,
      'Keep only the DAGs that the change touched, as `plan` always does.',
    ),
    baseRef: preset(
      value.text,
      'origin/HEAD',
      ['check', 'plan', 'record'],
      'The Git ref that the checkout is compared with.',
    ),
    python: optional(
      value.text,
      LOADING,
      "The interpreter that can import the repository's DAGs. With it, Longpole loads the DAGs at both commits. For `plan` and `doctor`, and for dbt's models in `what-if`, it is `python3` by default.",
    ),
    dbt: optional(
      value.text,
      LOADING,
      'The dbt program, which parses the project at both commits, with no warehouse. By default the one beside `python`, or else on the `PATH`.',
    ),
    dagsFolder: preset(value.folder, 'dags', LOADING, "Where the DAGs are, from the repository's root."),
    parseTimeout: preset(value.positiveSeconds, '30s', LOADING, 'How long one DAG file may take to load.'),
    prepare: optional(
      value.verbatim,
      LOADING,
      'A shell command that runs in the copy of each commit just before its DAGs are loaded, such as `dbt parse` or a generator.',
    ),
    variablesFile: optional(
      value.text,
      LOADING,
      'Variables for loading the DAGs, as `airflow variables export` writes them. If Git tracks the file, each commit has its own.',
    ),
    poolsFile: optional(
      value.text,
      LOADING,
      'Pools, as `airflow pools export` writes them. If Git tracks the file, each commit has its own.',
    ),
    config: optional(
      value.text,
      EVERY,
      'The file of settings by DAG. Without this, `.github/longpole.yml` is read if it exists.',
    ),
  }),
  ...group('Choosing runs', {
    dagRunId: optional(
      value.list,
      RUNNING,
      'The runs to read, in place of the newest finished. Several runs are several samples.',
    ),
    runs: optional(
      value.count(1, 100),
      [...STORING, 'trends', 'watch'],
      'How many runs to trigger, or how many of the newest to read. The default is 1. It is 20 for `trends`, and 30 for `watch`, `command: record` or `record --external`. From 30 up, `record` also stores every run of the last 14 days.',
    ),
    running: preset(
      value.flag,
      'false',
      ['trace'],
      'Say when the run that is still going should finish, or the next one if it has not started.',
    ),
    includePullRequests: preset(
      value.flag,
      'false',
      ['trace', 'trends'],
      'Count the runs that Longpole started for a change under review, whose code may never have been merged.',
    ),
    endTaskId: optional(value.text, ALL, 'The task at which the path ends, in place of the last to finish.'),
    external: preset(
      value.flag,
      'false',
      [...RUNNING, 'watch'],
      'Follow the path into other DAGs. `record` stores the links to them, as `watch` always does.',
    ),
  }),
  ...group('Starting runs', {
    trigger: preset(
      value.flag,
      'false',
      RUNNING,
      'Start a run and wait for it. Without this, Longpole starts nothing.',
    ),
    conf: optional(value.conf, RUNNING, "The triggered run's `conf`, as a JSON object."),
    logicalDate: optional(
      value.dateMs,
      RUNNING,
      "The triggered run's logical date, in place of now. In UTC unless it names a zone.",
    ),
    timeout: preset(
      value.positiveSeconds,
      '1h',
      RUNNING,
      'How long a triggered run may take before Longpole stops it, and how long an outage is waited out.',
    ),
    unpause: preset(value.flag, 'false', RUNNING, 'Unpause a paused DAG for the run, and pause it again afterwards.'),
    maxParallel: preset(
      value.count(1, 100),
      '4',
      [...STORING, 'watch'],
      'The most DAGs that are run, or read, at a time.',
    ),
    confirmRuns: preset(
      value.count(0, 10),
      '1',
      CHECKING,
      'Where the base cannot take turns, the most extra runs to trigger when a run looks slower, or when its timing is in doubt.',
    ),
    deploy: optional(
      value.verbatim,
      CHECKING,
      "A shell command that puts the working folder's code on staging. It gets `LONGPOLE_COMMIT`, and `LONGPOLE_SIDE` as `base` or `change`. With it, the base and the change take turns when a run looks slower. It implies `trigger` and `wait-for-code`.",
    ),
    maxTurns: preset(value.count(2, 20), '3', CHECKING, 'The most turns that the base and the change each take.'),
  }),
  ...group('Proving the code', {
    waitForCode: preset(
      value.flagOrSeconds(USUAL_CODE_WAIT_SECONDS),
      'false',
      STORING,
      'Before triggering, wait until Airflow has this commit: `true` for up to 10 minutes, or a duration.',
    ),
    commit: optional(
      value.commit,
      STORING,
      "The commit that Airflow should have, in place of the event's or the checkout's.",
    ),
    codeSettle: preset(
      value.seconds,
      '30s',
      STORING,
      "How long new code may take to reach the scheduler: Airflow's `min_serialized_dag_update_interval`.",
    ),
  }),
  ...group('History', {
    baselineFile: optional(
      value.text,
      EVERY,
      "Keep the baseline in this file. Otherwise the Action uses its artifact; lacking both, Airflow's earlier runs serve.",
    ),
    baselineKey: optional(value.text, ALL, "The name that history is kept under, in place of the DAG's id."),
    productionFile: optional(
      value.text,
      [...READING, 'doctor'],
      "Production's history, as a baseline file. With it, the forecast decides the verdict.",
    ),
    parallelism: optional(
      value.count(1, 100_000),
      [...LIMITING, 'trends', 'what-if'],
      "How many tasks production's Airflow runs at a time, where its API hides that and the history does not show it.",
    ),
    productionKey: optional(value.text, ACTION, "Production's history, as the `key` of the job that records it."),
  }),
  ...group('The verdict', {
    threshold: preset(value.percent, '10%', LIMITING, 'A regression is larger than this share of the baseline.'),
    minChange: preset(value.seconds, '5s', LIMITING, 'A regression is also larger than this.'),
    workThreshold: optional(
      value.percent,
      JUDGING,
      "It is also a regression if the sum of all tasks' work grows by more than this share, and by `min-change`.",
    ),
    deadline: optional(
      pairs.deadline,
      READING,
      'When a run must have ended: `07:00 Europe/Berlin`, or `3h` after it was due. The first DAG of its chain may start up to 18 hours before a time of day. With no zone, that is in UTC.',
    ),
    failOn: preset(
      value.choice('regression', 'deadline', 'inconclusive', 'never'),
      'regression',
      LIMITING,
      '`regression` fails on a regression, a break or a failed run, and `watch` on a new `slower`, `late` or `stopped` finding. `deadline` only reports a slowdown that misses no deadline. `inconclusive` fails as `regression` does, and on that verdict too. `never` only reports.',
    ),
  }),
  ...group('After the merge', {
    deployDelay: preset(
      value.seconds,
      '1h',
      ['action', 'trends', 'watch'],
      'The longest time from a merge to production. It serves where runs do not name their commits.',
    ),
    accept: optional(
      value.list,
      ['action', 'watch'],
      'Accept the findings of these, as the label does: `dag`, `dag:task` or `dag:task/model`.',
    ),
  }),
  ...group('The review', {
    since: optional(
      calendar.givenDays,
      REVIEWING,
      'The first day that `trends` reviews: `2026-06-01`, `2026-06`, `yesterday`, `this-month`, `last-month`, `90d` or `2w`. By default it reviews 30 days.',
    ),
    until: optional(
      calendar.givenDays,
      REVIEWING,
      'The last day, in the same forms. By default the day on which Airflow was last read.',
    ),
  }),
  ...group('Changes to suppose', {
    scale: optional(
      pairs.factors,
      WHAT_IF,
      'Suppose that a task takes this share of its time: `load=50%`. Here and below, a task of another DAG is `dag:task`, and a dbt model is `task/model`.',
    ),
    split: optional(
      pairs.counts('load=4'),
      WHAT_IF,
      'Suppose that a task runs as this many equal parts side by side: `load=4`.',
    ),
    remove: optional(value.list, WHAT_IF, 'Suppose that a task is gone. What waited for it waits for its upstreams.'),
    addDependency: optional(pairs.dependencies, WHAT_IF, 'Suppose that `b` waits for `a`: `a:b`.'),
    dropDependency: optional(pairs.dependencies, WHAT_IF, 'Suppose that `b` no longer waits for `a`: `a:b`.'),
    pool: optional(pairs.counts('etl=4'), WHAT_IF, 'Suppose that a pool has this many slots: `etl=4`.'),
    maxActiveTasks: optional(
      value.count(1, 100_000),
      WHAT_IF,
      'Suppose that the DAG may run this many tasks at a time.',
    ),
    threads: optional(
      pairs.counts('dbt_build=8'),
      WHAT_IF,
      'Suppose that a task runs dbt with this many threads: `dbt_build=8`.',
    ),
    schedule: optional(
      pairs.schedules,
      WHAT_IF,
      'Suppose that a DAG has this cron schedule, in its own zone unless another follows: `audit=0 2 * * *`.',
    ),
    priority: optional(
      pairs.weights,
      WHAT_IF,
      'Suppose that a task has this whole weight, as with the `absolute` weight rule: `load=100`.',
    ),
  }),
  ...group('The report', {
    format: preset(
      value.choice('table', 'json', 'markdown', 'html', 'perfetto'),
      'table',
      ['check', 'doctor', 'plan', 'record', 'trace', 'trends', 'watch', 'what-if'],
      '`table`, `json` or `markdown`. `html` is a page with a timeline, from all but `doctor` and `record`. `perfetto` is for `trace`.',
    ),
    note: preset(
      value.flag,
      'false',
      CHECKING,
      "Write the verdict to the run's note in Airflow, unless a person has written one.",
    ),
    quoteLog: preset(
      value.flag,
      'false',
      EVERY,
      "Show text that may hold secrets: the messages of errors, the names of a log's groups, and the end of a failed task's log.",
    ),
  }),
  ...group('The Action', {
    command: preset(
      value.choice('check', 'plan', 'record', 'watch', 'trends'),
      'check',
      ACTION,
      "`check` times a run. `plan` reads the code, and starts nothing. `record` stores production's runs. `watch` does too, and tells what changed in them. `trends` reviews the deadlines.",
    ),
    comment: preset(
      value.choice('always', 'on-change', 'never'),
      'always',
      ACTION,
      '`always`, `on-change` or `never`.',
    ),
    acceptLabel: preset(
      value.text,
      'longpole-accept',
      ACTION,
      "The label that accepts a slowdown or a break: on a pull request, before the merge or after it, or on `watch`'s issue.",
    ),
    key: optional(value.text, ACTION, 'Gives this job a comment and an artifact of its own. Set it in a matrix.'),
    githubToken: optional(value.token, ACTION, "The token for comments and artifacts, in place of the job's."),
  }),
};

export type Settings = z.infer<z.ZodObject<{ [Key in keyof typeof FIELDS]: (typeof FIELDS)[Key]['reader'] }>>;
export type SettingKey = keyof Settings;

const nameOf = (key: string): string => key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

export const SETTINGS: ReadonlyMap<SettingKey, Setting> = new Map(
  Object.entries(FIELDS).map(([key, field]) => [key as SettingKey, { name: nameOf(key), ...field }]),
);

/** A blank value counts as not set, which is how a workflow passes a missing secret. */
export function parseSettings(read: (key: SettingKey, setting: Setting) => string | undefined): Settings {
  const values: Record<string, unknown> = {};
  for (const [key, setting] of SETTINGS) {
    const given =
      read(key, setting)
        ?.trim()
        .replace(/^(""|'')$/, '') || undefined;
    const { data, error } = FIELDS[key].reader.safeParse(given);
    if (error) throw new LongpoleError(`${setting.name} ${error.issues[0]?.message}.`);
    values[key] = data;
  }
  const settings = values as Settings;
  if (settings.deploy !== undefined && settings.command === 'check') {
    settings.trigger = true;
    settings.waitForCode ||= USUAL_CODE_WAIT_SECONDS;
  }
  const conflict = conflictIn(settings);
  if (conflict) throw new LongpoleError(conflict);
  return settings;
}

function conflictIn(settings: Settings): string | undefined {
  if (settings.deploy !== undefined && settings.command !== 'check')
    return `deploy is for check, and ${settings.command} would not run it. Remove it.`;
  if (settings.deploy !== undefined && settings.airflowUrl === LOCAL)
    return 'airflow-url: local puts each side in place by itself. Remove deploy.';
  if (settings.dagRunId && (settings.deploy !== undefined || settings.airflowUrl === LOCAL))
    return `${settings.deploy === undefined ? 'airflow-url: local' : 'deploy'} starts new runs, and dag-run-id names an old one. Set only one.`;
  if (settings.command === 'plan' && settings.trigger)
    return 'plan starts nothing. Remove trigger, or set command to check.';
  if (settings.command === 'watch' && (settings.trigger || settings.dagRunId || settings.commit))
    return 'watch reads all of the newest runs, and starts nothing. Remove trigger, dag-run-id and commit.';
  if (settings.command === 'trends' && (settings.trigger || settings.dagRunId))
    return 'trends reviews a history, and starts nothing. Remove trigger and dag-run-id.';
  if (settings.trigger && settings.dagRunId)
    return 'trigger starts a new run and dag-run-id names an old one. Set only one.';
  if (settings.running && (settings.trigger || settings.dagRunId))
    return 'running chooses the run. Leave out trigger and dag-run-id.';
  if (settings.productionFile && settings.productionKey)
    return "production-file and production-key both give production's history. Set only one.";
  if (settings.runs && settings.dagRunId) return 'runs and dag-run-id both choose the runs. Set only one.';
  if (settings.waitForCode && !settings.trigger && settings.airflowUrl !== LOCAL)
    return 'wait-for-code proves which code a new run gets. Set trigger too.';
  if (settings.token && settings.tokenCommand) return 'token and token-command both give a token. Set only one.';
  if (settings.mwaa && !settings.tokenCommand)
    return 'mwaa needs token-command, as a web login token lasts only a minute.';
  return undefined;
}
