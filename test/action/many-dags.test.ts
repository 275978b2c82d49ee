import { expect, test } from 'vitest';
import { folder } from '../support/programs.js';
import { when } from '../support/proxy.js';
import { team } from '../support/story.js';

async function teamOf(...dagIds: string[]) {
  const scene = await team();
  for (const dagId of dagIds) scene.airflow.copy(dagId);
  return scene;
}

const checked = ({ report }: any) => report.dags.map((dag: any) => dag.dag_id).sort();

test('200 regressed DAGs get one comment within the limits, for few requests', async () => {
  const { airflow, github, push, pullRequest } = await teamOf(
    ...Array.from({ length: 200 }, (_, index) => `sales_${'x'.repeat(200)}_${index}`),
  );
  const inputs = { 'dag-id': 'sales_*', 'max-parallel': 50, 'confirm-runs': 0 };
  await push({ ...inputs, trigger: false, runs: 5 });
  airflow.plays('slow');
  github.server.requests.length = 0;
  const { status, summary, report } = await pullRequest(inputs);
  expect([status, report.dags.filter((dag: any) => dag.verdict === 'regression').length]).toEqual([1, 200]);
  expect(github.comments).toHaveLength(1);
  expect(github.comments[0].body).toMatch(/^\*\*🔴 Of 200 DAGs, 200 are slower[^]*are in the job summary/);
  expect(Buffer.byteLength(summary)).toBeLessThan(2 ** 20);
  expect(github.server.requests.length).toBeLessThanOrEqual(50);
  expect(airflow.server.load.most).toBeLessThanOrEqual(4);
});

test("one DAG's error keeps the others' results, worst first, with the unchanged folded", async () => {
  const { github, pullRequest, faultyAirflow } = await teamOf('broken');
  const fault = await faultyAirflow(when(/dags\/broken\/tasks/, () => ({ status: 400, body: { detail: 'No.' } })));
  const { status, report } = await pullRequest({
    ...fault,
    trigger: false,
    'dag-id': 'nightly_orders\n\n failing, broken,nightly_order',
  });
  expect(status).toBe(2);
  expect(report.dags.map((dag: any) => dag.verdict)).toEqual(['error', 'error', 'failed', 'unchanged']);
  expect(report.dags[1].error).toContain('Did you mean "nightly_orders"?');
  expect(github.comments[0].body).toMatch(/<summary>1 unchanged DAG<\/summary>[^<]*nightly_orders/);
});

test('max-parallel caps the runs that go on at once', async () => {
  const { airflow, pullRequest, faultyAirflow } = await teamOf('a', 'b', 'c', 'd', 'e');
  const open = new Set<string>();
  let most = 0;
  const watching = await faultyAirflow(async ({ method, path }, forward) => {
    const answer = await forward();
    if (method === 'POST' && path.endsWith('/dagRuns')) most = Math.max(most, open.add(answer.body.dag_run_id).size);
    if (answer.body.state === 'success') open.delete(answer.body.dag_run_id);
    return answer;
  });
  await pullRequest({ ...watching, 'dag-id': '?', 'max-parallel': 2 });
  expect([most, airflow.triggered.length]).toEqual([2, 5]);
});

test('changed-only keeps the DAGs whose files or other paths changed', async () => {
  const { airflow, github, pullRequest, push } = await teamOf('sales', 'stock');
  const inputs = { 'dag-id': 'sales,stock,nightly_orders', 'changed-only': true };
  const workspace = folder({ '.github/longpole.yml': 'dags:\n  sto*:\n    paths: [sql/stock/]\n' });
  github.files = ['README.md'];
  await pullRequest(inputs, { workspace });
  github.files = ['README.md', 'sql/other.sql'];
  expect(await pullRequest(inputs, { workspace })).toMatchObject({ status: 0, outputs: { verdict: 'skipped' } });
  expect([github.written, airflow.triggered]).toEqual([[expect.stringContaining('sql/other.sql')], []]);
  github.files = [
    ...Array.from({ length: 150 }, (_, index) => `docs/${index}.md`),
    'airflow/dags/sales.py',
    'sql/stock/load.sql',
  ];
  expect(checked(await pullRequest(inputs, { workspace }))).toEqual(['sales', 'stock']);
  expect(checked(await push(inputs))).toEqual(['sales']);
});

test('the config file sets limits, a budget, conf, the end task and ignored tasks by DAG', async () => {
  const { airflow, pullRequest } = await teamOf('lax', 'ignoring', 'ending', 'budgeted');
  airflow.plays('slow');
  const config = `dags:
  "*":
    conf: { rows: 10 }
  lax: { threshold: 500% }
  ignoring: { ignore-tasks: [enrich_*] }
  ending: { end-task-id: load_orders }
  budgeted: { threshold: 500%, budget: 12s, conf: { region: north } }
`;
  const workspace = folder({ '.github/longpole.yml': config });
  const { report } = await pullRequest({ 'dag-id': 'lax,ignoring,ending,budgeted', 'confirm-runs': 0 }, { workspace });
  const verdicts = Object.fromEntries(report.dags.map((dag: any) => [dag.dag_id, dag.verdict]));
  expect(verdicts).toEqual({ lax: 'unchanged', ignoring: 'unchanged', ending: 'unchanged', budgeted: 'regression' });
  expect(report.dags[0].summary).toContain('over its budget of 12s');
  expect(report.dags[0].warnings).toEqual([expect.stringContaining('conf differs')]);
  expect(airflow.runs('budgeted')[0].conf).toEqual({ rows: 10, region: 'north' });
});
