import { filesChanged } from '../../checkout/git.js';
import { filesDefining } from '../../checkout/sources.js';
import type { Candidate } from '../../edits/recorded/candidate.js';
import {
  isAside,
  isServedAs,
  type Touch,
  touchByCode,
  touchByFiles,
  TOUCHES,
  touchesMost,
} from '../../edits/recorded/touches.js';
import { arrivalsIn, withoutReverted } from '../../history/arrivals.js';
import { declaredIn, readParse } from '../../job/declared.js';
import type { Host } from '../../job/host.js';
import { LongpoleError } from '../../model/errors.js';
import { type ChangedFile, type Commit, isSameCommit, subjectOf } from '../../model/git.js';
import type { Declared } from '../../model/parse.js';
import { pathMatcher } from '../../model/paths.js';
import type { Warning } from '../../model/warning.js';
import type { Attribution, Merge } from '../../model/watch.js';
import { type Config, settingsFor } from '../../settings/config.js';
import type { Settings } from '../../settings/schema.js';
import { betweenOf } from '../../verdict/watch/dag-steps.js';

/** Each takes about as long as a plan. docs/limits.md states it. */
const MOST_LOADS = 20;
const MOST_NEARBY = 5;
const LONGEST_SUBJECT = 200;

interface Judged {
  commit: Commit;
  touch: Touch;
  isCoarse: boolean;
  isOfMost: boolean;
}

/** Finds the commits behind each step. It reads a commit, and loads the DAGs at it, only once and only if a step needs that. */
export class Attributor {
  readonly warnings = new Set<Warning>();
  private readonly files = new Map<string, ChangedFile[] | undefined>();
  private readonly loads = new Map<string, Declared | undefined>();
  private readonly merges = new Map<string, Merge>();

  constructor(
    private readonly settings: Settings,
    private readonly host: Host,
    private readonly config: Config,
  ) {}

  /** `file` is the DAG's, as Airflow names it. */
  async attributionOf(step: Candidate, dagId: string, file: string | undefined): Promise<Attribution> {
    try {
      return await this.find(step, dagId, file);
    } catch (error) {
      if (!(error instanceof LongpoleError)) throw error;
      this.warnings.add({ kind: 'error', message: error.message });
      const none = { merges: [], nearby: [], arrived: 0, isByBundle: false, isCoarse: false };
      return { ...none, between: betweenOf(step), unknown: error.message };
    }
  }

  private async find(step: Candidate, dagId: string, file: string | undefined): Promise<Attribution> {
    const { settings, host } = this;
    const named = [step.lastUsual, step.firstChanged].flatMap(({ commit }) => commit ?? []);
    const isEnough = (line: readonly Commit[]): boolean =>
      named.every((commit) => line.some(({ id }) => isSameCommit(id, commit))) &&
      arrivalsIn(line, step, settings.deployDelay).isWhole;
    const line = await host.mainLine.commits(isEnough);
    const { commits, isByBundle, isWhole } = arrivalsIn(line, step, settings.deployDelay);
    const isOwn = await this.ownFilesOf(dagId, file);

    const judged: Judged[] = [];
    const standing = withoutReverted(commits);
    for (const commit of standing) {
      const own = await this.judge(commit, step, dagId, isOwn ?? (() => false));
      if (own) judged.push(own);
    }
    const closest = TOUCHES.find((touch) => judged.some((suspect) => suspect.touch === touch));
    const isForOthers = step.isWait === true && closest !== 'own';
    const touching =
      closest === 'near' || closest === 'none' || isForOthers ? [] : judged.filter(({ touch }) => touch === closest);
    const nearby = judged
      .filter((suspect) => suspect.touch !== 'none' && !touching.includes(suspect))
      .slice(-MOST_NEARBY);
    const isCoarse = judged.some((suspect) => suspect.isCoarse);

    let unknown: string | undefined;
    if (isForOthers) unknown = 'Most of it is a longer wait in a sensor. Look to what that waits for.';
    else if (line.length === 0)
      unknown = 'No Git history was found. Run watch in a checkout of the branch that production deploys.';
    else if (!isWhole || judged.length < standing.length)
      unknown = 'The Git history does not reach back to it. Check out with fetch-depth: 0.';
    else if (isCoarse && !isOwn && touching.length === 0)
      unknown = "The history does not name the DAG's file. Set python, or paths in the config file.";
    return {
      between: betweenOf(step),
      merges: await this.mergesOf(touching),
      nearby: await this.mergesOf(nearby),
      arrived: commits.length,
      isByBundle,
      isCoarse,
      reach: reachOf(touching),
      unknown,
    };
  }

  /** Undefined if its files cannot be told. */
  private async judge(
    commit: Commit,
    step: Candidate,
    dagId: string,
    isOwn: (path: string) => boolean,
  ): Promise<Judged | undefined> {
    const { settings, host, files } = this;
    const { dagsFolder, python } = settings;
    if (!files.has(commit.id)) files.set(commit.id, await host.mainLine.filesOf(commit));
    const changed = files.get(commit.id);
    if (!changed) return undefined;
    const paths = changed.map(({ path }) => path);
    if (paths.every((path) => isAside(path, dagsFolder) && !isOwn(path)))
      return { commit, touch: 'none', isCoarse: false, isOfMost: false };

    const declared = python === undefined ? undefined : await this.load(commit);
    const touch = declared && touchByCode(declared, dagId, step);
    if (declared && touch) return { commit, touch, isCoarse: false, isOfMost: touchesMost(declared, dagId) };
    if (declared && !declared.dags.has(dagId)) this.warnings.add({ kind: 'dag-not-loaded', dagId, commit: commit.id });
    return { commit, touch: touchByFiles(paths, step, { dagsFolder, isOwn }), isCoarse: true, isOfMost: false };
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

  /** Tells the DAG's file and its `paths`. Undefined if neither is known. */
  private async ownFilesOf(dagId: string, file: string | undefined): Promise<((path: string) => boolean) | undefined> {
    const { settings, host, config } = this;
    const { paths } = settingsFor(dagId, settings, config);
    const isListed = pathMatcher(paths);
    if (file) return (path) => isListed(path) || (isServedAs(path, file) && !isAside(path, settings.dagsFolder));
    const found = await filesDefining(host.root, dagId);
    return found.length + paths.length > 0 ? (path) => isListed(path) || found.includes(path) : undefined;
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

function reachOf(touching: readonly Judged[]): Attribution['reach'] {
  if (touching.some(({ isOfMost }) => isOfMost)) return 'dag';
  return touching.some(({ touch }) => touch !== 'environment') ? 'task' : undefined;
}
