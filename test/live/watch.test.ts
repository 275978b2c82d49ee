// It waits for a schedule, which takes about a quarter of an hour, so CI leaves it out. Run `npm run test:live watch`.
import { cpSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { GitHub, PULL } from '../support/github.js';
import { action, cli, folder } from '../support/programs.js';
import { repositoryAt } from '../support/repository.js';
import { until } from '../support/until.js';
import { brief } from '../support/watching.js';
import { airflow } from './airflow.js';

const how = airflow.major === 3 ? 'a Git bundle' : 'merge times';
const DAG_IDS = ['warehouse', 'landing', 'digest'];
const FARES = 'transform/models/fares.sql';

test(
  `on live Airflow ${airflow.major} a slow model and a stuck sensor are each told to their pull request, by ${how}`,
  { timeout: 1_500_000 },
  async () => {
    const github = await GitHub.start();
    const repo = repositoryAt(airflow.major === 3 ? join(airflow.home, 'repo') : folder());
    const edited = (path: string, from: string | RegExp, to: string) => ({
      [path]: readFileSync(join(repo.root, path), 'utf8').replace(from, to),
    });
    const merge = (files: Record<string, string>, pull?: number) => {
      const sha = repo.commit(files, 'A change');
      github.merges.unshift({ sha, date: new Date().toISOString(), message: '', files: [], pull });
      for (const path of airflow.major === 2 ? ['dags', 'transform'] : [])
        cpSync(join(repo.root, path), join(airflow.home, path), { recursive: true });
    };
    const nights = async (count: number) => {
      const sinceMs = Date.now() + 10_000;
      const ended = async () => {
        const { dag_runs = [] } = (await airflow.get('/dags/warehouse/dagRuns')) ?? {};
        return (
          dag_runs.filter((run: any) => run.state === 'success' && Date.parse(run.start_date) > sinceMs).length >= count
        );
      };
      await until(`${count} scheduled runs`, ended, 120 * (count + 1));
    };

    cpSync('examples/dbt', repo.root, { recursive: true });
    merge({
      ...edited('dags/warehouse.py', 'schedule=None', 'schedule="* * * * *", catchup=False'),
      'dags/linked.py': readFileSync('test/live/linked.py', 'utf8'),
      ...edited(FARES, '10000', '3000'),
      ...edited('transform/models/zones.sql', '7000', '2000'),
    });
    for (const id of DAG_IDS) onTestFinished(() => airflow.call('PATCH', `/dags/${id}`, { is_paused: true }));
    await nights(6);

    const workspace = join(folder(), 'checkout');
    const loading = {
      python: airflow.python,
      dbt: join(dirname(airflow.home), 'tools/bin/dbt'),
      'dag-id': DAG_IDS.join(),
    };
    const viewer = { 'airflow-url': airflow.url, username: 'viewer', password: 'viewer' };
    const watchIn = (checkout: string) =>
      action(
        github,
        'schedule',
        { ...viewer, ...loading, command: 'watch', key: 'production', 'deploy-delay': '10s' },
        {
          workspace: checkout,
          env: { GITHUB_SHA: github.merges[0]!.sha },
        },
      );
    repo.git('clone', '-q', repo.root, workspace);
    expect(await watchIn(workspace)).toMatchObject({ status: 0, outputs: { findings: '0' } });

    const slow = edited(FARES, "proof('trip_id', 150)", "proof('trip_id', 1500)");
    repositoryAt(workspace).write(slow);
    await action(
      github,
      'pull_request',
      { ...loading, command: 'plan', 'production-key': 'production' },
      { workspace },
    );
    merge({ 'README.md': 'The warehouse\n' }, 5);
    merge(edited('transform/models/weather.sql', 'md5', 'sha1'), 6);
    merge(slow, PULL);
    merge(edited('dags/warehouse.py', 'sha256sum', 'sha1sum'), 8);
    merge(edited('dags/linked.py', 'seconds=0', 'seconds=30'), 9);
    merge(edited('dags/linked.py', '"landing", schedule', '"landing", tags=["raw"], schedule'), 10);
    await nights(3);
    const isStuck = async () => {
      const { dag_runs } = await airflow.get('/dags/digest/dagRuns?state=running');
      return dag_runs.some((run: any) => Date.now() - Date.parse(run.start_date) > 240_000);
    };
    await until('a run that is stuck', isStuck, 600);

    // A job's checkout has one commit.
    const shallow = join(folder(), 'checkout');
    repo.git('clone', '-q', '--depth=1', `file://${repo.root}`, shallow);
    const { status, report } = await watchIn(shallow);
    expect([status, brief(report)]).toEqual([
      1,
      [
        expect.stringMatching(/^slower warehouse dbt_build fares scheduled_\S+ #7$/),
        expect.stringMatching(/^stopped digest landed scheduled_\S+ #9$/),
      ],
    ]);
    expect(report.findings[0].attribution).toMatchObject({
      by: airflow.major === 3 ? 'bundle' : 'time',
      is_coarse: false,
    });
    expect(github.commentsOn(PULL)[1].body).toMatch(
      /^\*\*🔴 Since this was merged[^]*`fares`[^]*Before the merge, Longpole said/,
    );
    expect(github.commentsOn(9)[0].body).toMatch(/^\*\*🔴 Since this was merged, `digest` has been stuck[^]*`landed`/);
    expect([github.comments.length, github.issues]).toEqual([3, []]);

    const file = join(folder({ 'production.json': github.baselineText() }), 'production.json');
    const traced = await cli('trace', { ...viewer, 'dag-id': 'warehouse', 'production-file': file });
    expect(traced.stdout).toMatch(/has been slower since \d+ \w+, after #7/);
    expect(await watchIn(shallow)).toMatchObject({ status: 0, outputs: { findings: '2', 'new-findings': '0' } });
  },
);
