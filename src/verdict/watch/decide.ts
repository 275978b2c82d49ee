import { isLongUnread } from '../../history/staleness.js';
import { chainUpTo } from '../../model/chains.js';
import { hasFailed } from '../../model/facts.js';
import type { DeadlineRecord, Ledger, Occurrence } from '../../model/ledger.js';
import { kindOfRun } from '../../model/run-ids.js';
import type { WatchDoubt, WatchResult } from '../../model/watch-result.js';
import { endTaskWarnings } from '../warnings.js';
import { LISTED_MS } from './late.js';

/** All that the verdict of `watch` goes by. */
export interface WatchEvidence extends Pick<
  WatchResult,
  | 'findings'
  | 'closed'
  | 'unaccounted'
  | 'missingHistory'
  | 'pending'
  | 'deadlines'
  | 'watchedIds'
  | 'youngIds'
  | 'unreadIds'
> {
  ledger: Ledger;
  /** The DAGs with a deadline that are not in the ledger. */
  runlessIds: readonly string[];
  /** GitHub failed to give what was told before. */
  isFeedbackPartial: boolean;
  /** The job's own time. The ledger's is that of its last reading. */
  nowMs: number;
}

/** The first row that applies decides, unless something was found. With none, the verdict is `clear`. */
const ROWS: readonly [WatchResult['verdict'], (evidence: WatchEvidence) => WatchDoubt | undefined][] = [
  ['unknown', ({ unreadIds }) => naming('unread', unreadIds)],
  ['unknown', hasUnknownDeadline],
  ['unknown', hasFailingChain],
  ['unknown', hasDeadlineWithoutRuns],
  ['unknown', hasDeadlineWithoutTask],
  [
    'unknown',
    ({ ledger, nowMs }) => (isLongUnread(ledger, nowMs) ? { kind: 'old-history', readMs: ledger.nowMs } : undefined),
  ],
  ['unknown', ({ missingHistory }) => (missingHistory === 'lost' ? { kind: 'lost-history' } : undefined)],
  ['unknown', ({ unaccounted: { length } }) => (length > 0 ? { kind: 'unaccounted', count: length } : undefined)],
  ['unknown', ({ isFeedbackPartial }) => (isFeedbackPartial ? { kind: 'unread-feedback' } : undefined)],
  ['unknown', ({ watchedIds, youngIds }) => (watchedIds.length === youngIds.length ? { kind: 'few-runs' } : undefined)],
  [
    'findings',
    ({ closed }) =>
      naming(
        'accepted-miss',
        closed.filter((finding) => finding.kind === 'late' && !finding.isOver).map(({ dagId }) => dagId),
      ),
  ],
  [
    'findings',
    ({ closed }) =>
      naming(
        'accepted-stop',
        closed.filter(({ kind }) => kind === 'stopped').map(({ dagId }) => dagId),
      ),
  ],
  [
    'unknown',
    ({ pending }) =>
      naming(
        'slow-lately',
        pending.map(({ dagId }) => dagId),
      ),
  ],
];

export function decideWatch(evidence: WatchEvidence): Pick<WatchResult, 'verdict' | 'doubts'> {
  const applying = ROWS.flatMap(([verdict, find]) => {
    const doubt = find(evidence);
    return doubt ? { verdict, doubt } : [];
  });
  const hasLoss = evidence.findings.some(({ kind }) => kind !== 'faster');
  return {
    verdict: hasLoss ? 'findings' : (applying[0]?.verdict ?? 'clear'),
    doubts: applying.map(({ doubt }) => doubt),
  };
}

function naming(
  kind: Extract<WatchDoubt, { dagIds: string[] }>['kind'],
  dagIds: readonly string[],
): WatchDoubt | undefined {
  return dagIds.length > 0 ? { kind, dagIds: [...new Set(dagIds)] } : undefined;
}

function hasUnknownDeadline({ deadlines, ledger }: WatchEvidence): WatchDoubt | undefined {
  const isInDoubt = ({ status, deadlineMs }: Occurrence): boolean =>
    status === 'unknown' && deadlineMs > ledger.nowMs - LISTED_MS;
  return naming(
    'unknown-deadline',
    deadlines.filter(({ occurrences }) => occurrences.some(isInDoubt)).map(({ dagId }) => dagId),
  );
}

/** One failure is enough to put a deadline in doubt, and two in a row any DAG. */
function hasFailingChain({ deadlines, watchedIds, findings, closed, ledger }: WatchEvidence): WatchDoubt | undefined {
  const chained = new Set(deadlines.flatMap(({ dagId }) => chainUpTo(dagId, ledger)));
  const isFailing = (key: string): boolean => {
    const { runs, setups } = ledger.factsOf(key);
    const count = chained.has(key) ? 1 : 2;
    const ended = runs.filter(
      (run) => run.outcome !== 'going' && run.unread !== 'tasks' && kindOfRun(run) !== 'backfill',
    );
    return ended.slice(-count).filter(hasFailed).length === count && !setups.at(-1)?.isPaused;
  };
  const stoppedIds = [...findings, ...closed].flatMap(({ kind, dagId }) => (kind === 'stopped' ? dagId : []));
  const others = watchedIds.filter((key) => !stoppedIds.includes(key));
  return naming('failing', [...new Set([...chained, ...others])].filter(isFailing));
}

function hasDeadlineWithoutTask({ deadlines, ledger }: WatchEvidence): WatchDoubt | undefined {
  const lacking = deadlines.filter(({ dagId }) => endTaskWarnings(dagId, ledger).length > 0);
  return naming(
    'no-end-task',
    lacking.map(({ dagId }) => dagId),
  );
}

function hasDeadlineWithoutRuns({ deadlines, runlessIds, ledger }: WatchEvidence): WatchDoubt | undefined {
  const hasNone = ({ dagId, deadline, occurrences }: DeadlineRecord): boolean =>
    deadline.days !== 'with-a-run' &&
    !ledger.factsOf(dagId).setups.at(-1)?.isPaused &&
    !occurrences.some(({ status }) => status !== 'pending');
  return naming('no-runs', [...runlessIds, ...deadlines.filter(hasNone).map(({ dagId }) => dagId)]);
}
