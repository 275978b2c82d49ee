import { parentsOf, type BaseRef } from '../checkout/base.js';
import { checkedOutCommit, isShallow, lineageInCheckout, rootOf } from '../checkout/git.js';
import { mainLineOf } from '../checkout/main-line.js';
import type { Host } from '../job/host.js';
import type { GitHub } from '../github/client.js';
import type { Event } from '../github/event.js';
import { Lineages } from '../github/lineage.js';
import { mainLineWith } from '../github/main-line.js';
import { changedFiles } from '../github/pulls.js';
import { log, workspace } from './runner.js';
import { state } from './state.js';

/** What the event, the checkout and GitHub tell a command. `commit` is the setting of that name. */
export async function hostFor(github: GitHub, event: Event, commit: string | undefined): Promise<Omit<Host, 'signal'>> {
  const root = await rootOf(workspace);
  const lineages = new Lineages(github, event.branch);
  return {
    log,
    workspace,
    root,
    purpose: event.records ? 'base' : 'review',
    commits: () => Promise.resolve(commit === undefined ? event.commits : [commit]),
    lineage: async (judged, others) => {
      const local = await lineageInCheckout(root, judged, others);
      // A default checkout holds one commit, so then GitHub is asked.
      return local && !(await isShallow(root)) ? local : ((await lineages.of(judged, others)) ?? local);
    },
    baseRef: () => baseRefOf(event, root),
    changedFiles: () => changedFiles(github, event),
    mainLine: mainLineWith(github, event.commits[0], event.branch, mainLineOf(root)),
    keepUndo: state.keepUndo,
    keepSide: state.keepSide,
  };
}

async function baseRefOf({ pull, commits, baseSha, branch }: Event, root: string): Promise<BaseRef | undefined> {
  if (!pull) return baseSha === undefined ? undefined : { ref: baseSha, isExact: true };
  const [mergedInto, merged] = await parentsOf(root, 'HEAD');
  const isMergeCommit =
    merged !== undefined && (await checkedOutCommit(root)) === commits[1] && commits[1] !== pull.headSha;
  return isMergeCommit ? { ref: mergedInto!, isExact: true } : { ref: baseSha ?? `origin/${branch}`, isExact: false };
}
