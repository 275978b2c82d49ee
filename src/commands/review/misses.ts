import { group } from 'd3-array';
import { candidateOf } from '../../edits/recorded/time-steps.js';
import { ChangeFinder } from '../../history/changes.js';
import { dayOf, momentsOf, seriesOf } from '../../history/series.js';
import { waitersOf } from '../../model/chains.js';
import { type DeadlineRecord, type ExplainedOccurrence, isMiss, type Ledger } from '../../model/ledger.js';
import type { Miss, MissCause } from '../../model/review.js';
import { DAY_MS } from '../../model/time.js';
import type { DagMemory } from '../../model/memory.js';
import { nameOf } from '../../model/subject.js';
import type { LateFinding } from '../../model/watch.js';
import { type DatedStep, isSameSubject, keptFor, missCauseOf, missesOf } from '../../verdict/review/miss-causes.js';
import { isEvidence } from '../../verdict/watch/circumstances.js';
import { isTold } from '../../verdict/watch/decide-step.js';
import { inquiryOfStep, inquiryOfTrouble } from '../../verdict/watch/inquiries.js';
import { lateFindingsOf } from '../../verdict/watch/late.js';
import type { Attribute } from '../watch/findings.js';

/** The same step is dated a few runs apart by two searches. */
const NEAR_MS = 3 * DAY_MS;

export interface Sources {
  ledger: Ledger;
  /** What `watch` has kept, and the misses that it tells of today. */
  dags: ReadonlyMap<string, DagMemory>;
  lates?: readonly LateFinding[];
  attribute: Attribute;
}

/** Each deadline's misses with their causes. Git is asked only about those that no job of `watch` has seen while they lasted. */
export async function explainMisses(records: readonly DeadlineRecord[], sources: Sources): Promise<Miss[]> {
  const { ledger, dags, lates = [] } = sources;
  const steps: DatedStep[] = [...dags.values()].flatMap((dag) => dag.steps.filter(({ kind }) => kind === 'slower'));
  const searched = new Set<string>();
  const misses: Miss[] = [];
  for (const record of records) {
    const kept = dags.get(record.dagId)?.misses ?? [];
    const unseen = record.occurrences.filter((each) => isMiss(each) && !keptFor(each, kept));
    const slow = unseen.map(({ cause }) => missCauseOf(record.dagId, cause)).filter(({ kind }) => kind === 'work');
    for (const [name, causes] of group(slow, (cause) => `${cause.dagId}:${nameOf(cause)}`)) {
      if (causes.length < 2 || searched.has(name)) continue;
      searched.add(name);
      steps.push(...(await untoldStepsOf(causes[0]!, steps, sources)));
    }
    const told = lates.filter(({ attribution }) => attribution);
    const ended = unseen.length > 1 ? await untoldTroublesOf(record, new Set(unseen), told, sources) : [];
    const shows = (step: DatedStep, miss: ExplainedOccurrence): boolean | undefined =>
      showsOn(step, record.dagId, miss, sources);
    misses.push(...missesOf(record, { steps, lates: [...told, ...ended], kept, shows, nowMs: ledger.nowMs }));
  }
  return misses;
}

/** The steps of one task or model that `watch` does not have, as those that were over before its first job. */
async function untoldStepsOf(
  subject: MissCause,
  known: readonly DatedStep[],
  { ledger, dags, attribute }: Sources,
): Promise<DatedStep[]> {
  const { dagId } = subject;
  const history = ledger.historyOf(dagId);
  if (!history) return [];
  const [series] = seriesOf(momentsOf(history, dags.get(dagId)?.days ?? []), (name) => name === nameOf(subject));
  if (!series) return [];
  const finder = new ChangeFinder(series);
  const steps: DatedStep[] = [];
  const changes = finder.changes();
  for (const [index, change] of changes.entries()) {
    const step = change.to > change.from ? candidateOf(change, finder, history, ledger.rulesOf(dagId)) : undefined;
    const isKnown = (other: DatedStep): boolean =>
      isSameSubject(other, subject) && Math.abs(other.sinceMs - step!.since.dueMs) <= NEAR_MS;
    if (!step || step.certainty === 'early' || known.some(isKnown)) continue;
    const attribution = await attribute(inquiryOfStep(dagId, step, ledger));
    if (!isTold(step, attribution, history)) continue;
    const { taskId, fromSeconds, toSeconds } = step;
    const undoneMs = changes.slice(index + 1).find(({ to }) => to < (change.from + change.to) / 2)?.after[0]?.dueMs;
    const changeSeconds = toSeconds - fromSeconds;
    steps.push({
      dagId,
      taskId,
      step: step.step,
      fromSeconds,
      toSeconds,
      attribution,
      sinceMs: step.since.dueMs,
      lastMs: undoneMs ?? ledger.nowMs,
      state: undoneMs === undefined ? 'standing' : 'fixed',
      price: {
        changeSeconds,
        delays: [...waitersOf(dagId, ledger)].map((id) => ({ dagId: id, seconds: changeSeconds })),
      },
    });
  }
  return steps;
}

/** The rows of two or more misses that were over before `watch` saw them, with their merges. */
async function untoldTroublesOf(
  record: DeadlineRecord,
  unseen: ReadonlySet<ExplainedOccurrence>,
  told: readonly LateFinding[],
  { ledger, attribute }: Sources,
): Promise<LateFinding[]> {
  const rows = lateFindingsOf(record, [], [], Infinity);
  const found: LateFinding[] = [];
  for (const late of rows) {
    const isKnown = told.some(({ dagId, lastMs }) => dagId === late.dagId && lastMs === late.lastMs);
    if (isKnown || late.runs < 2 || !late.misses.every((miss) => unseen.has(miss))) continue;
    const inquiry = inquiryOfTrouble(late, rows, ledger);
    const attribution = inquiry && (await attribute(inquiry));
    if (attribution && isEvidence(attribution, late, ledger)) found.push({ ...late, attribution });
  }
  return found;
}

/** A step that is over is known to be so only some runs later, so the night itself has to tell. */
function showsOn(
  step: DatedStep,
  lateId: string,
  { chainDueMs, finishMs, cause }: ExplainedOccurrence,
  { dags }: Sources,
): boolean | undefined {
  if (step.shape || step.wait) return undefined;
  // A day's median hides a few slow runs among many.
  if (cause?.kind === 'work' && isSameSubject(missCauseOf(lateId, cause), step)) return true;
  const days = dags.get(step.dagId)?.days ?? [];
  const day = days.find(
    ({ dueMs }) => dayOf(dueMs) >= dayOf(chainDueMs) && dayOf(dueMs) <= dayOf(finishMs ?? chainDueMs),
  );
  const seconds = day?.seconds.get(nameOf(step));
  return seconds === undefined ? undefined : seconds > (step.fromSeconds + step.toSeconds) / 2;
}
