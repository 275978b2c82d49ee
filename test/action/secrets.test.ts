import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { cli } from '../support/programs.js';
import { editing, proxy, when, type Fault } from '../support/proxy.js';
import { MAJORS, PASSWORD } from '../support/recorded-airflow.js';
import { team } from '../support/story.js';

const SECRETS = new RegExp(
  [PASSWORD, btoa(`admin:${PASSWORD}`), 'session-token', 'header-secret', 'conf-secret'].join('|'),
);
const given = { headers: 'X-Key: header-secret', conf: '{"key": "conf-secret"}', 'quote-log': true };
const echo: Fault = ({ headers, bytes }) => ({
  status: 400,
  body: { detail: `${bytes} ${headers.authorization} ${headers['x-key']} ${PASSWORD}` },
});

/** A page's text, with the timelines that are packed in it. */
const drawnIn = (page: string) =>
  page.replace(/(?<=gzip" id="data-\d+">)[^<]+/g, (packed) => `${gunzipSync(Buffer.from(packed, 'base64'))}`);

let posts = 0;
const FAULTS: [string, Fault][] = [
  ['all goes well', (_, forward) => forward()],
  ['an error echoes the request', when(/POST .*dagRuns$/, echo)],
  ['a connection is reset', when(/POST .*dagRuns$/, (_, forward) => (posts++ % 2 === 0 ? 'reset' : forward()))],
];

test.each(MAJORS.flatMap((major) => FAULTS.map(([name, fault]) => [major, name, fault] as const)))(
  'on Airflow %i no secret is shown or stored when %s',
  async (major, _, fault) => {
    const { github, inputs, push, faultyAirflow } = await team(major);
    github.isMerged = true;
    const more = { ...given, ...(await faultyAirflow(fault)) };
    const job = await push(more, { env: { RUNNER_DEBUG: '1' } });
    const command = await cli(['-v', 'check'], { ...inputs, ...more });
    const stored = github.artifacts.map((_, index) => github.baselineText(index));
    expect(github.written).toHaveLength(1);
    expect(JSON.stringify([job, command, github.written, stored])).not.toMatch(SECRETS);
  },
);

test("a failed task's log is quoted only on request, and without the secrets that Longpole knows", async () => {
  const { airflow, github, pullRequest, faultyAirflow } = await team();
  airflow.plays(airflow.recording('failing', 'example'));
  const leak = editing((body) => body.content.push({ event: `Using conf-secret and ${PASSWORD}` }));
  const fault = await faultyAirflow(
    when(/\/logs\//, (request, forward) =>
      leak(request, () => forward({ path: request.path.replace(/longpole_pr\w+/, 'example') })),
    ),
  );
  await pullRequest({ ...given, ...fault, 'dag-id': 'failing', 'quote-log': false });
  expect(github.comments[0].body).toMatch(
    /`load` failed after 1 try, which blocked `notify`, `publish`. See \[its log\]/,
  );
  expect(github.comments[0].body).not.toContain('The warehouse refused');
  await pullRequest({ ...given, ...fault, 'dag-id': 'failing' });
  expect(github.comments[0].body).toMatch(/The warehouse refused[^]*Using \*\*\* and \*\*\*/);
});

test('credentials never follow a redirect', async () => {
  const { airflow, inputs, faultyAirflow } = await team();
  const elsewhere = await proxy(airflow.url);
  const fault = await faultyAirflow(
    when(/auth\/token/, ({ path }) => ({ status: 307, headers: { location: elsewhere.url + path } })),
  );
  expect(await cli('check', { ...inputs, ...given, ...fault })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('redirected'),
  });
  expect(elsewhere.requests).toEqual([]);
});

test.each([
  '--pasword=conf-secret',
  '-xconf-secret',
  '--conf={"key": conf-secret}',
  '--headers=header-secret',
  `--airflow-url=http://a:${PASSWORD}@localhost`,
])('the error for %s does not repeat it', async (flag) => {
  const { status, stderr } = await cli(['check', flag]);
  expect(status).toBe(2);
  expect(stderr).not.toMatch(SECRETS);
});

test("a secret is cut out of Airflow 2's log, whatever Python did to its quotes", async () => {
  const { inputs, faultyAirflow } = await team(2);
  const content = String.raw`[('host', 'Say "hi"\nUsing it\'s\\new')]`;
  const fault = await faultyAirflow(when(/\/logs\//, () => ({ body: { content } })));
  const more = { trigger: false, 'dag-id': 'failing', 'quote-log': true, headers: String.raw`X-Key: it's\new` };
  expect((await cli('check', { ...inputs, ...fault, ...more })).stdout).toContain('| Using ***\n');
});

test("no word of a log's groups or of an import error is shown or stored, unless quote-log is set", async () => {
  const { airflow, github, on, faultyAirflow } = await team(2);
  for (const [path, reply] of Object.entries(airflow.replies).filter(([key]) =>
    /^\/dags\/building\/.*\/logs\//.test(key),
  ))
    airflow.replies[path] = JSON.parse(
      JSON.stringify(reply).replaceAll('::group::Sign', '::group::psql postgresql://etl:hunter2@db'),
    );
  airflow.dag('markers').has_import_errors = true;
  const stack_trace =
    'Traceback (most recent call last):\n  File "markers.py", line 3, in <module>\n    log_in("hunter2")\nValueError: hunter2';
  airflow.replies['/importErrors'].import_errors = [
    { filename: airflow.dag('markers').fileloc, timestamp: '2026-01-01T00:00:00Z', stack_trace },
  ];
  const fault = await faultyAirflow(
    when(/\/dags\/branch\/dagRuns/, () => ({ status: 400, body: { detail: 'hunter2' } })),
  );
  const everything = async (more = {}) => {
    const inputs = { ...fault, trigger: false, 'dag-id': 'building,markers,branch', ...more };
    github.written.length = github.timelines.length = 0;
    const jobs = [
      await on('schedule')({ ...inputs, command: 'watch', key: 'production' }),
      await on('pull_request')(inputs),
    ];
    const pages = github.timelines
      .filter(({ meta }) => meta.name.endsWith('.html'))
      .map(({ zip }) => drawnIn(`${zip}`));
    return {
      jobs: JSON.stringify([jobs, github.written]),
      history: github.baselineText(),
      pages: JSON.stringify(pages),
    };
  };
  for (const text of Object.values(await everything({ 'quote-log': true }))) expect(text).toContain('hunter2');
  // The history that the first job stored is cleaned too.
  const { jobs, history, pages } = await everything();
  expect(jobs + history + pages).not.toContain('hunter2');
  expect([jobs, history, pages]).toEqual([
    expect.stringContaining('ValueError'),
    ...Array(2).fill(expect.stringContaining('log group 2')),
  ]);
});
