import type { Candidate } from '../../edits/recorded/candidate.js';
import type { Ledger } from '../../model/ledger.js';
import { DAY_MS } from '../../model/time.js';
import type { Attribution } from '../../model/attribution.js';
import type { AddedWait, LateFinding, SharedRise, StepFinding, StoppedFinding } from '../../model/watch.js';
import { largestExcess } from '../run-cause/excess.js';
import { recordedPathOf } from '../run-cause/recorded-path.js';
import { firstCauseOf } from './inquiries.js';
import type { SharedRises } from './shared-rises.js';

// What speaks for or against a merge, before any commit is read.

/** The wait that a step of a whole run is made of, and the rise that other DAGs had with it. */
export function circumstancesOf(
  dagId: string,
  step: Candidate,
  kept: StepFinding | undefined,
  ledger: Ledger,
  rises: SharedRises,
): Pick<StepFinding, 'shared' | 'wait'> {
  if (step.shape || step.kind === 'faster') return {};
  const wait = step.taskId === null ? waitIn(dagId, step, ledger) : undefined;
  // Those that wait for one slot or one sensor have that as their cause.
  const mayBeShared = !step.slots && (!wait || wait.kind === 'scheduler');
  const shared = mayBeShared ? rises.of(dagId, step.taskId, step.since.dueMs) : undefined;
  // What was told as shared does not become one merge's doing when the others recover first.
  return { wait, shared: shared ?? (kept?.state === 'dismissed' ? undefined : kept?.shared) };
}

function waitIn(dagId: string, step: Candidate, ledger: Ledger): AddedWait | undefined {
  const excess = largestExcess(
    recordedPathOf(dagId, step.firstChanged.runId, { beforeMs: step.since.dueMs - 1 }, ledger),
    dagId,
  );
  if (!excess || excess.seconds < (step.toSeconds - step.fromSeconds) / 2) return undefined;
  return ['slot', 'scheduler', 'sensor', 'retry'].includes(excess.kind) ? (excess as AddedWait) : undefined;
}

export function sharedRiseOfMiss(late: LateFinding, rises: SharedRises): SharedRise | undefined {
  const cause = firstCauseOf(late);
  if (cause && cause.kind !== 'work' && cause.kind !== 'scheduler') return undefined;
  return rises.of(
    cause?.otherId ?? late.dagId,
    cause?.kind === 'work' ? cause.taskId : null,
    late.sinceMs,
    late.lastMs,
  );
}

/** What has mended by itself after one run is chance, whatever was merged. */
export function isWorthAnInquiry(finding: LateFinding | StoppedFinding): boolean {
  return finding.kind === 'stopped' || !finding.isOver;
}

/** Any task fails, hangs or skips now and then, but these do not happen by chance. */
const TELLING = ['no-slot', 'waiting', 'timed-out', 'import-error', 'moved'];

/** One bad run speaks against a merge only if it is of a kind that code makes. Any other has to come again. */
export function isEvidence({ reach }: Attribution, finding: LateFinding | StoppedFinding, ledger: Ledger): boolean {
  const first = firstCauseOf(finding);
  // Something that all tasks run with changes on many nights, and most troubles are over in a day or two.
  if (reach === undefined && finding.lastMs - finding.sinceMs < 2 * DAY_MS) return first?.kind === 'import-error';
  const isNewcomer = (holder: string): boolean =>
    ledger.factsOf(holder.split(':')[0]!).runs.every(({ dueMs }) => dueMs > finding.sinceMs - DAY_MS);
  if (TELLING.includes(first?.kind ?? '')) return true;
  if (first?.kind === 'slot' && first.holders.length > 0 && first.holders.every(isNewcomer)) return true;
  if (finding.kind === 'stopped') return finding.how !== 'hangs' || finding.runs > 1;

  const [miss, next] = finding.misses;
  // A task that passes when it is run again has not been broken.
  const isMended = first?.kind === 'failed' && miss?.finishMs !== undefined;
  const nameOf = (cause: typeof first): string =>
    `${cause?.kind} ${cause?.otherId} ${cause && 'taskId' in cause ? cause.taskId : ''}`;
  return !isMended && next !== undefined && nameOf(next.cause) === nameOf(first);
}
