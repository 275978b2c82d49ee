import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { readSource } from '../airflow/dags.js';
import type { Session } from '../airflow/session.js';
import { runDeploy } from '../checkout/deploy-command.js';
import { checkedOutCommit, git } from '../checkout/git.js';
import { Sources } from '../checkout/sources.js';
import type { Host } from '../job/host.js';
import type { Target } from '../job/select.js';
import type { Side } from '../model/control.js';
import { LongpoleError, messageOf } from '../model/errors.js';
import type { Quoter } from '../model/quoting.js';
import type { DagRun } from '../model/run.js';
import type { Settings } from '../settings/schema.js';
import { type Code, codeWaitFor } from './code-wait.js';
import { Prover, stampOf, withoutStamp } from './proof.js';
import type { Stage, Staged } from './stage.js';

export const REDEPLOY = 'Deploy the change to staging again';

type Place = Pick<Host, 'root' | 'workspace' | 'log'>;

/** Puts either side on staging with the team's own command, and proves that it has arrived. */
export class Deployer {
  /** The side that was deployed last, or that a deploy which did not end well may have left. */
  private side: Side = 'change';
  private readonly stampedPaths = new Set<string>();
  private readonly stampId = randomBytes(4).toString('hex');

  constructor(
    private readonly session: Session,
    private readonly settings: Settings,
    private readonly host: Host,
    private readonly baseCommit: string | undefined,
  ) {}

  /** Airflow shows only a DAG's own file. Where that would look the same without a deploy, a comment at its end tells. */
  async begin(targets: readonly Target[]): Promise<void> {
    const sources = new Sources(this.host.root);
    for (const { dag, declared, changedFiles } of targets) {
      const file = dag?.file ?? declared?.file;
      for (const { path, text } of file === undefined ? [] : await sources.find(file)) {
        const isAlike = (other = ''): boolean => withoutStamp(other) === withoutStamp(text);
        // An earlier push may have deployed this very file, with other helpers.
        const hasOthers = changedFiles?.some((changed) => changed !== path) ?? true;
        const mayMislead = hasOthers && dag !== undefined && isAlike(await readSource(this.session, dag));
        if (this.baseCommit === undefined || mayMislead || isAlike(await this.baseTextOf(path)))
          this.stampedPaths.add(path);
      }
    }
    await this.deploy('change', this.host.signal);
  }

  /** The checkout's files as a side's deploy has them. */
  sourcesOf(side: Side): Sources {
    const { root } = this.host;
    return new Sources(root, async (path) => {
      const text = side === 'change' ? await readFile(join(root, path), 'utf8') : await this.baseTextOf(path);
      return (text ?? '') + (this.stampedPaths.has(path) ? stampOf(side, this.stampId) : '');
    });
  }

  /** Undefined if there is no base to deploy. */
  get stage(): Stage | undefined {
    const { baseCommit } = this;
    if (baseCommit === undefined) return undefined;
    return {
      by: 'deploy',
      baseCommit,
      serves: (staged) => this.isInBase(staged),
      place: (side, dags) => this.place(side, dags),
      confirm: (side, run) => this.confirm(side, run),
    };
  }

  /** Leaves staging on the change. A job that has been cancelled does so too. */
  async restore(): Promise<void> {
    if (this.side === 'change') return;
    await this.deploy('change').catch((error: unknown) => {
      throw new LongpoleError(`${REDEPLOY}, as it may still have the base. ${messageOf(error)}`);
    });
  }

  private async isInBase({ dag, target }: Staged): Promise<boolean> {
    const [file] = await new Sources(this.host.root).find(dag.file);
    if (target.isCompared && !target.declared?.base) return false;
    return file === undefined || (await this.baseTextOf(file.path)) !== undefined;
  }

  private async place(side: Side, dags: readonly Staged[]): Promise<Code[]> {
    const { session, settings, host } = this;
    if (side !== this.side) await this.deploy(side, host.signal);
    const [sources, prover] = [this.sourcesOf(side), await this.proverOf(side)];
    const waitFor = ({ target: { dagId, declared } }: Staged): Promise<Code> => {
      const change =
        side === 'base' && declared?.base ? { ...declared, base: declared.head, head: declared.base } : declared;
      const job = { session, sources, prover, settings, signal: host.signal, dagCount: dags.length };
      return codeWaitFor(job, dagId, change, side).untilReady();
    };
    return Promise.all(dags.map(waitFor));
  }

  private async confirm(side: Side, run: DagRun): Promise<void> {
    await (await this.proverOf(side)).confirm(run.dagId, [run]);
  }

  private async proverOf(side: Side): Promise<Prover> {
    const commits = side === 'base' ? [this.baseCommit ?? []].flat() : await this.host.commits();
    return new Prover(this.session, this.sourcesOf(side), commits);
  }

  private async deploy(side: Side, signal?: AbortSignal): Promise<void> {
    const { settings, host, session, baseCommit } = this;
    if (side === 'base') {
      this.side = side;
      host.keepSide?.(side);
    }
    const endings = new Map([...this.stampedPaths].map((path) => [path, stampOf(side, this.stampId)]));
    await deploySide(settings, host, session.quoter, { side, baseCommit, endings, signal });
    this.side = side;
    host.keepSide?.(side);
    session.forget();
  }

  private baseTextOf(path: string): Promise<string | undefined> {
    const { baseCommit, host } = this;
    return baseCommit === undefined
      ? Promise.resolve(undefined)
      : git(host.root, 'cat-file', '--filters', `${baseCommit}:${path}`);
  }
}

export async function deploySide(
  { deploy: command = '', timeout, waitForCode, commit: given }: Settings,
  { root, workspace, log }: Place,
  quoter: Quoter,
  { baseCommit, ...order }: { side: Side; baseCommit?: string; endings?: Map<string, string>; signal?: AbortSignal },
): Promise<void> {
  const commit = order.side === 'base' ? baseCommit : (given ?? (await checkedOutCommit(root)));
  if (commit === undefined)
    throw new LongpoleError(`deploy needs a Git checkout, and ${root} is not one. Check out the repository first.`);
  const limit =
    waitForCode < timeout
      ? { seconds: waitForCode, setting: 'wait-for-code' }
      : { seconds: timeout, setting: 'timeout' };
  log.info(`Deploying the ${order.side}, at ${commit.slice(0, 7)}.`);
  await runDeploy({ ...order, command, root, workspace, commit, limit, quoter });
}
