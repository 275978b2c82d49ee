import { sort } from 'd3-array';
import { filesChanged } from '../../checkout/git.js';
import { isAside } from '../../edits/recorded/file-touches.js';
import { closestOf, type Touch, touchByCode, TOUCHES, touchesMost } from '../../edits/recorded/touches.js';
import { arrivalsIn, withoutReverted } from '../../history/arrivals.js';
import { declaredIn, readParse } from '../../job/declared.js';
import type { Host } from '../../job/host.js';
import { LongpoleError } from '../../model/errors.js';
import { type ChangedFile, type Commit, isSameCommit, subjectOf } from '../../model/git.js';
import { type Inquiry, type Target, unknownAttribution } from '../../model/inquiry.js';
import type { Ledger } from '../../model/ledger.js';
import type { Declared } from '../../model/parse.js';
import type { Warning } from '../../model/warning.js';
import type { Attribution, Merge } from '../../model/attribution.js';
import type { Config } from '../../settings/config.js';
import type { Settings } from '../../settings/schema.js';
import { FileJudge } from './file-judge.js';

/** Each takes about as long as a plan. docs/limits.md states it. */
const MOST_LOADS = 20;
const MOST_NEARBY = 10;
const LONGEST_SUBJECT = 200;
/** A merge is behind what several DAGs share if it touched this many of them. */
const MOST_SHARE = 2 / 3;

interface Judged {
  commit: Commit;
  touch: Touch;
  isCoarse: boolean;
  isOfMost: boolean;
}

/** Finds the commits behind each finding. It reads a commit, and loads the DAGs at it, only once and only if a finding needs that. */
export class Attributor {
  readonly warnings = new Set<Warning>();
  private readonly files = new Map<string, ChangedFile[] | undefined>();
  private readonly loads = new Map<string, Declared | undefined>();
  private readonly merges = new Map<string, Merge>();
  private readonly byFiles: FileJudge;

  constructor(
    private readonly settings: Settings,
    private readonly host: Host,
    private readonly config: Config,
    ledger: Ledger,
  ) {
    this.byFiles = new FileJudge(settings, host, config, ledger);
  }

  async attributionOf(inquiry: Inquiry): Promise<Attribution> {
    try {
      return await this.find(inquiry);
    } catch (error) {
      if (!(error instanceof LongpoleError)) throw error;
      this.warnings.add({ kind: 'error', message: error.message });
      return unknownAttribution(inquiry.window, error.message);
    }
  }

  private async find(inquiry: Inquiry): Promise<Attribution> {
    const { settings, host } = this;
    const { window, targets } = inquiry;
    const named = [window.usualCommit, window.changedCommit].filter((commit) => commit !== null);
    const isEnough = (line: readonly Commit[]): boolean =>
      named.every((commit) => line.some(({ id }) => isSameCommit(id, commit))) &&
      arrivalsIn(line, window, settings.deployDelay).isWhole;
    const line = await host.mainLine.commits(isEnough);
    const { commits, isByBundle, isWhole } = arrivalsIn(line, window, settings.deployDelay);

    const judged: Judged[] = [];
    const standing = withoutReverted(commits);
    for (const commit of standing) {
      const suspect = await this.judge(commit, inquiry);
      if (suspect) judged.push(suspect);
    }
    const closest = closestOf(judged.map(({ touch }) => touch));
    const touching = closest === 'near' || closest === 'none' ? [] : judged.filter(({ touch }) => touch === closest);
    const nearby = judged.filter((suspect) => suspect.touch !== 'none' && !touching.includes(suspect));
    const isCoarse = [...touching, ...nearby].some((suspect) => suspect.isCoarse);

    let unknown: string | undefined;
    if (line.length === 0)
      unknown = 'No Git history was found. Run watch in a checkout of the branch that production deploys.';
    else if (!isWhole || judged.length < standing.length)
      unknown = 'The Git history does not reach back to it. Check out with fetch-depth: 0.';
    else if (isCoarse && touching.length === 0 && targets[0] && !(await this.byFiles.ownFilesOf(targets[0].dagId)))
      unknown = "The history does not name the DAG's file. Set python, or paths in the config file.";
    const isOfMost = touching.some((suspect) => suspect.isOfMost);
    return {
      between: window.between,
      merges: await this.mergesOf(touching),
      nearby: await this.mergesOf(nearby.slice(-MOST_NEARBY)),
      arrived: commits.length,
      isByBundle,
      isCoarse,
      reach: isOfMost ? 'dag' : closest === 'own' || closest === 'file' ? 'task' : undefined,
      isDirect: (closest === 'own' && !isOfMost) || undefined,
      unknown,
    };
  }

  /** Undefined if its files cannot be told. */
  private async judge(commit: Commit, { targets, isOfMost }: Inquiry): Promise<Judged | undefined> {
    const { host, files } = this;
    if (!files.has(commit.id)) files.set(commit.id, await host.mainLine.filesOf(commit));
    const paths = files.get(commit.id)?.map(({ path }) => path);
    if (!paths) return undefined;
    const all: Judged[] = [];
    for (const target of targets) all.push(await this.judgeFor(commit, paths, target));
    const closest = sort(all, ({ touch }) => TOUCHES.indexOf(touch));
    return (
      closest[isOfMost ? Math.ceil(MOST_SHARE * all.length) - 1 : 0] ?? {
        commit,
        touch: 'none',
        isCoarse: false,
        isOfMost: false,
      }
    );
  }

  private async judgeFor(commit: Commit, paths: readonly string[], target: Target): Promise<Judged> {
    const { dagId } = target;
    const { python, dagsFolder } = this.settings;
    const byFile = await this.byFiles.touchesOf(paths, target);
    const coarse = { commit, touch: closestOf([...byFile.values()]), isCoarse: true, isOfMost: false };
    if (python === undefined || (coarse.touch === 'none' && paths.every((path) => isAside(path, dagsFolder))))
      return coarse;

    const declared = await this.load(commit);
    const touch = declared && touchByCode(declared, target, (path) => byFile.get(path) ?? 'near');
    const change = declared?.dags.get(dagId);
    // A change to one of two tasks, or to a lone one, is most of its DAG and still that task's own.
    const isBroad = change !== undefined && (target.taskId === null || change.touched.size > 2) && touchesMost(change);
    if (touch) return { commit, touch, isCoarse: false, isOfMost: isBroad };
    if (declared && !change) this.warnings.add({ kind: 'dag-not-loaded', dagId, commit: commit.id });
    return coarse;
  }

  private async load({ id, parent = '' }: Commit): Promise<Declared | undefined> {
    const { settings, host, config, loads } = this;
    if (loads.has(id)) return loads.get(id);
    if (loads.size >= MOST_LOADS) {
      this.warnings.add({ kind: 'too-many-loads', loads: MOST_LOADS });
      return undefined;
    }
    loads.set(id, undefined);
    try {
      const changed = await filesChanged(host.root, parent, id);
      if (!changed) throw new LongpoleError('The checkout lacks it. Check out with fetch-depth: 0.');
      const parse = await readParse(settings, host, config, { baseCommit: parent, head: { commit: id, changed } });
      loads.set(id, declaredIn(parse, settings, config));
    } catch (error) {
      if (!(error instanceof LongpoleError)) throw error;
      this.warnings.add({ kind: 'commit-not-loaded', commit: id, why: error.message });
    }
    return loads.get(id);
  }

  private async mergesOf(judged: readonly Judged[]): Promise<Merge[]> {
    const merges: Merge[] = [];
    for (const { commit } of judged) {
      const merge = this.merges.get(commit.id) ?? {
        commit: commit.id,
        subject: subjectOf(commit).slice(0, LONGEST_SUBJECT),
        pullNumber: await this.host.mainLine.pullNumberOf(commit),
      };
      this.merges.set(commit.id, merge);
      merges.push(merge);
    }
    return merges;
  }
}
