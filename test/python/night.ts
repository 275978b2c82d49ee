import { deadlinesFile, nightFile } from '../support/night.js';
import { changeOf, IMPORTS } from './shop.js';

export const TOP = `${IMPORTS}
import pendulum
try:
    from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
except ImportError:
    from airflow.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.sensors.external_task import ExternalTaskSensor
START = pendulum.datetime(2024, 1, 1)
def step(task_id, **options): return BashOperator(task_id=task_id, bash_command="true", **options)
`;

/** The code of the DAGs in support/night.ts. */
const DAGS: Record<string, string> = {
  ingest: `with DAG("ingest", schedule="0 2 * * *", start_date=START):
    [step("fetch"), step("rates", retry_delay=timedelta(minutes=5))] >> step("load", pool="warehouse") >> step("archive")`,
  model: `with DAG("model", schedule="0 2 * * *", start_date=START):
    loaded = ExternalTaskSensor(task_id="loaded", external_dag_id="ingest", external_task_id="load", poke_interval=60)
    sales, stock = step("sales", pool="warehouse"), step("stock", pool="warehouse")
    loaded >> [sales, stock] >> step("publish", outlets=[Asset("s3://lake/marts")]) >> step("docs")`,
  board: `with DAG("board", schedule=[Asset("s3://lake/marts")], start_date=START):
    step("render", pool="warehouse") >> TriggerDagRunOperator(task_id="send", trigger_dag_id="mail")`,
  mail: `with DAG("mail", schedule=None, start_date=START):
    step("deliver")`,
  audit: `with DAG("audit", schedule="0 6 * * *", start_date=START):
    step("scan", pool="warehouse", pool_slots=2)`,
};

/** A DAG, some of its text and what takes that text's place. With a DAG alone, its file is removed. */
export type Edits = [dagId: string, from?: string, to?: string][];

function filesWith(edits: Edits) {
  const sources: Record<string, string | null> = { ...DAGS };
  for (const [dagId, from, to = ''] of edits) {
    if (from !== undefined && !(sources[dagId] ?? '').includes(from)) throw new Error(`${dagId} has no ${from}`);
    sources[dagId] = from === undefined ? null : (sources[dagId] ?? '').replace(from, to);
  }
  return Object.fromEntries(
    Object.entries(sources).map(([dagId, text]) => [`dags/${dagId}.py`, text && `${TOP}${text}\n`]),
  );
}

/** `before` are edits that the base has already, and `files` are more, in which `«old|new»` marks an edit. */
export function nightWith(edits: Edits, before: Edits = [], files: Record<string, string> = {}) {
  const change = changeOf({ ...filesWith(before), ...files } as Record<string, string>);
  change.write(filesWith([...before, ...edits]));
  const inputs = { 'baseline-file': '', 'production-file': nightFile(), config: deadlinesFile() };
  return {
    ...change,
    plan: (more = {}) => change.plan({ ...inputs, ...more }),
    comment: (more = {}) => change.comment({ ...inputs, ...more }),
    run: (more = {}) => change.refusal({ ...inputs, ...more }),
  };
}

/** Each DAG's change of finish, and how a change reaches it if it is not the DAG's own. */
export function finishesIn({ dags }: any): Record<string, string> {
  const own = dags.map((dag: any) => [dag.dag_id, `${Math.round(dag.forecast.change_seconds / 60)}m`]);
  const others = dags
    .flatMap((dag: any) => dag.forecast.downstream)
    .filter((other: any) => other.delayed_runs > 0)
    .map((other: any) => [other.dag_id, `${Math.round(other.delay_seconds / 60)}m by ${other.by}`]);
  return Object.fromEntries([...others, ...own]);
}
