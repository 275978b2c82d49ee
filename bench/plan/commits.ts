// Plans each of a repository's newest commits against its parent, beside one bare load of its DAGs.
// It checks those commits out, so give it a clone of its own, and no network.
// Usage: commits.ts <clone> <folder for the reports> <commits> <commits to skip> python=<path> [setting=value...]
// Beside Longpole's settings: dbt-files, a pattern for the paths that count as dbt's; cache=kept; and the commands before-load and after-load.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { build } from 'esbuild';
import { max, median } from 'simple-statistics';
import { shipCompanions } from '../../scripts/companions.js';

const [clone = '', reports = '', count = '15', skipped = '0', ...pairs] = process.argv.slice(2);
const settings = Object.fromEntries(pairs.map((pair) => pair.split(/=(.*)/s, 2) as [string, string]));
const { python = 'python3', dbt = join(dirname(python), 'dbt'), 'dags-folder': dagsFolder = 'dags' } = settings;
const scratch = mkdtempSync(join(tmpdir(), 'longpole-bench-'));
const program = join(scratch, 'once.mjs');
const git = (...args: string[]): string => execFileSync('git', args, { cwd: clone, encoding: 'utf8' }).trim();

/** The CPU time of a command and its children, with what it printed. */
function timed(command: string[], env: NodeJS.ProcessEnv): { seconds: number; stdout: string } {
  const script = 'TIMEFORMAT="%U %S"; time "$@"';
  const { stdout, stderr } = spawnSync('bash', ['-c', script, 'bash', ...command], {
    cwd: clone,
    env: { ...process.env, DO_NOT_TRACK: '1', DBT_SEND_ANONYMOUS_USAGE_STATS: 'false', ...env },
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
  });
  const [user = NaN, system = NaN] = stderr.trim().split('\n').at(-1)!.split(' ').map(Number);
  if (stdout === '' && command[0] === process.execPath) throw new Error(stderr);
  return { seconds: user + system, stdout };
}

/** Variables get the stand-ins that a plan gives them, or the load would end early. */
const BARE_LOAD = `
import importlib, json, os, sys
sys.path += [sys.argv[1], os.path.dirname(sys.argv[1]), os.path.join(os.path.dirname(sys.argv[1]), "plugins"), os.getcwd()]
from airflow.models import DagBag
sys.path.append(sys.argv[2])
from longpole_parser.stand_ins import StandInJson, stand_in_for
def get(key, *args, deserialize_json=False, **options):
    defaults = [*args, *options.values()]
    return defaults[0] if defaults else StandInJson(key) if deserialize_json else stand_in_for(key)
for module in ("airflow.models.variable", "airflow.sdk"):
    if importlib.util.find_spec(module):
        importlib.import_module(module).Variable.get = staticmethod(get)
print("DAGs", len(DagBag(sys.argv[1]).dags))`;

function referenceSeconds(): { seconds: number; dags: string } {
  const env = {
    AIRFLOW_HOME: join(scratch, 'home'),
    AIRFLOW__CORE__LOAD_EXAMPLES: 'False',
    AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT: '0',
    PYTHONDONTWRITEBYTECODE: '1',
  };
  const shell = (command = 'true'): Buffer => execFileSync('bash', ['-c', command], { cwd: clone });
  shell(settings['before-load'] ?? settings.prepare);
  const load = timed([python, '-c', BARE_LOAD, join(clone, dagsFolder), join(scratch, 'python')], env);
  shell(settings['after-load']);
  let { seconds } = load;
  const changed = git('diff', '--name-only', 'HEAD^', 'HEAD').split('\n');
  for (const folder of settings['dbt-files'] ? git('ls-files', '*dbt_project.yml').split('\n').map(dirname) : []) {
    if (!changed.some((path) => new RegExp(settings['dbt-files']!).test(path))) continue;
    const output = join(scratch, 'target');
    const flags = ['--project-dir', folder, '--profiles-dir', folder, '--target-path', output, '--log-path', output];
    seconds += 2 * timed([dbt, 'parse', '--no-partial-parse', ...flags], {}).seconds;
  }
  return { seconds, dags: /^DAGs (\d+)/m.exec(load.stdout)?.[1] ?? 'no' };
}

const linesIn = (text: string): number => text.split('\n').filter((line) => line.trim() !== '').length;

await shipCompanions(scratch);
const banner = { js: "import { createRequire as load } from 'node:module'; const require = load(import.meta.url);" };
await build({
  entryPoints: ['bench/plan/once.ts'],
  outfile: program,
  bundle: true,
  platform: 'node',
  format: 'esm',
  banner,
});
mkdirSync(reports, { recursive: true });
const tip = git('rev-parse', 'HEAD');
const rows: { ratio: number; closed: number; open: number }[] = [];
try {
  for (const commit of git('rev-list', '--first-parent', `-${count}`, `--skip=${skipped}`, 'HEAD').split('\n')) {
    git('checkout', '--quiet', '--force', commit);
    const cache = join(scratch, settings.cache === 'kept' ? 'cache' : commit);
    const own = timed([process.execPath, program, JSON.stringify(settings)], { XDG_CACHE_HOME: cache });
    const reference = referenceSeconds();
    const { comment, report } = JSON.parse(own.stdout) as { comment: string; report: { verdict: string } };
    writeFileSync(join(reports, `${commit.slice(0, 8)}.json`), JSON.stringify(report));
    writeFileSync(join(reports, `${commit.slice(0, 8)}.md`), comment);
    const closed = linesIn(comment.replace(/<\/summary>.*?<\/details>/gs, ''));
    const row = { ratio: own.seconds / reference.seconds, closed, open: linesIn(comment) };
    rows.push(row);
    const cost = `${own.seconds.toFixed(1)} s, ${row.ratio.toFixed(2)}x a load of ${reference.dags} DAGs`;
    console.log(`${commit.slice(0, 8)} ${report.verdict}: ${cost}, ${closed} lines closed and ${row.open} open`);
  }
} finally {
  git('checkout', '--quiet', '--force', tip);
  rmSync(scratch, { recursive: true });
}
const [ratios, closed, open] = (['ratio', 'closed', 'open'] as const).map((key) => rows.map((row) => row[key]));
console.log(
  `| ${median(closed!)} | ${median(open!)} | ${max(open!)} | ${median(ratios!).toFixed(2)}× | ${max(ratios!).toFixed(2)}× |`,
);
