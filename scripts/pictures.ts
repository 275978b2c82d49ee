// Renders each kind of comment with cmark-gfm and Mermaid in Chromium. regression.png is the README's picture.
import { execFile, execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { toMarkdown } from '../src/report/markdown/layout.js';
import { cancelledView, runningView } from '../src/report/progress.js';
import { RecordedAirflow } from '../test/support/recorded-airflow.js';
import { record } from '../test/support/records.js';

const target = resolve(process.argv[2] ?? 'pictures');
const scratch = mkdtempSync(join(tmpdir(), 'longpole-pictures-'));
const STYLE = `body{font:14px/1.5 sans-serif;color:#1f2328;margin:8px}main{border:1px solid #d1d9e0;border-radius:6px;padding:2px 16px 14px}
code{font-size:85%;background:#eff1f3;border-radius:6px;padding:.2em .4em}pre code{display:block;overflow:auto}a{color:#0969da;text-decoration:none}
table{border-collapse:collapse;margin:12px 0}td,th{border:1px solid #d1d9e0;padding:6px 13px}details{margin:4px 0}`;

function picture(name: string, markdown: string, height: number, open = false): void {
  const html = execFileSync('cmark-gfm', ['--unsafe', '-e', 'table', '-e', 'autolink'], {
    input: markdown,
    encoding: 'utf8',
  });
  const body = html.replaceAll('<details>', open ? '<details open>' : '<details>');
  const script = `<script src="file://${resolve('node_modules/mermaid/dist/mermaid.min.js')}"></script><script>
    for (const code of document.querySelectorAll('[open] .language-mermaid')) Object.assign(code.parentNode, { className: 'mermaid', textContent: code.textContent });
    mermaid.run();
  </script>`;
  writeFileSync(
    join(scratch, 'page.html'),
    `<!doctype html><meta charset="utf-8"><style>${STYLE}</style><main>${body}</main>${script}`,
  );
  const quiet =
    '--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --hide-scrollbars';
  const flags = [
    `--user-data-dir=${scratch}/profile`,
    '--host-resolver-rules=MAP * ~NOTFOUND',
    `--window-size=860,${height}`,
    '--virtual-time-budget=5000',
  ];
  const sandbox = process.getuid?.() === 0 ? ['--no-sandbox'] : [];
  execFileSync(
    'chromium',
    [...quiet.split(' '), ...flags, ...sandbox, `--screenshot=${target}/${name}.png`, join(scratch, 'page.html')],
    { stdio: 'ignore' },
  );
}

const airflow = await new RecordedAirflow(3).listen();
function check(line: string): Promise<string> {
  const login = Object.entries(airflow.login).map(([name, value]) => `--${name}=${value}`);
  const args = ['dist/cli/index.js', 'check', '-f', 'markdown', ...login, ...line.split(' ')];
  return new Promise((done) => execFile(process.execPath, args, (_, stdout) => done(stdout)));
}

mkdirSync(target, { recursive: true });
const regression = await check('--dag-id nightly_orders --runs 2');
picture('regression', regression, 284);
picture('regression-open', regression, 1250, true);
const forecast = execFileSync(process.execPath, ['dist/cli/index.js', 'demo', '-f', 'markdown'], { encoding: 'utf8' });
picture('forecast', forecast, 1500, true);

for (const dagId of ['sales_eu', 'sales_us', 'sales_apac']) airflow.copy(dagId);
airflow.forget(2).forget(1, 'sales_eu').forget(1, 'sales_us').forget(2, 'sales_apac');
picture('many', await check('--dag-id nightly_orders,sales_*,green_with_failure,tenant'), 1400);
picture('waits', await check('--dag-id downstream --external'), 1000, true);

const short = [
  await check('--dag-id nightly_orders'),
  await check('--dag-id failing --quote-log'),
  await check('--dag-id nightly_order'),
];
airflow.holds = true;
short.push(await check('--dag-id nightly_orders --trigger --timeout 1'));
short.push(
  toMarkdown(runningView([{ run: { ...record([], []).run, dagId: 'nightly_orders' } }])),
  toMarkdown(cancelledView()),
);
picture('others', short.join('\n\n---\n\n'), 1400);
airflow.server.close();
rmSync(scratch, { recursive: true });
await import('./timeline-pictures.js');
