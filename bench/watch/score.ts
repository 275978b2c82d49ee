// Holds what `watch` reported in a simulated month to the merges that were really slow.
import { DAY } from '../../test/months/clock.js';
import type { Merged } from '../../test/months/merges.js';

export const blankTally = () => ({
  found: 0,
  true: 0,
  planted: 0,
  told: 0,
  toldAlone: 0,
  harmless: 0,
  accused: 0,
  messages: 0,
  slowerMessages: 0,
});
export type Tally = ReturnType<typeof blankTally>;

/** These run when `ingest` has, so they move with its schedule. */
const FOLLOWERS = ['model', 'board'];

/**
 * The merges that a slowdown of a DAG since some time can be. A pause or an outage may put its first run off for days,
 * and a new schedule's first run may be dated before its merge.
 */
export const behind = (merged: Merged[], dagId: string, sinceMs: number) =>
  merged.filter(({ dagId: own, isMove, atMs }) => {
    const isOwn = own === dagId || (isMove && own === 'ingest' && FOLLOWERS.includes(dagId));
    return isOwn && sinceMs > atMs - (isMove ? 2 : 1) * DAY && sinceMs < atMs + 5 * DAY;
  });

/** `reports` are the JSON of each job, of which the first was at `firstMs`. Returns a line for each mistake. */
export function score(tally: Tally, reports: any[], merged: Merged[], firstMs: number): string[] {
  const mistakes: string[] = [];
  const slowdowns = new Map<string, any>();
  const [named, alone, causeIds] = [new Set<string>(), new Set<number>(), new Set<string>()];
  for (const finding of reports.flatMap(({ findings = [] }) => findings)) {
    const { kind, id, dag_id, cause_id, is_new, pull_requests } = finding;
    if (kind === 'faster') continue;
    if (is_new && !causeIds.has(cause_id)) {
      tally.messages++;
      tally.slowerMessages += Number(kind === 'slower');
    }
    causeIds.add(cause_id);
    if (pull_requests.length === 1 && !alone.has(pull_requests[0])) {
      alone.add(pull_requests[0]);
      if (!merged[pull_requests[0] - 1]!.dagId) mistakes.push(`accused: ${finding.description}`);
    }
    if (kind !== 'slower') continue;
    slowdowns.set(id, finding);
    for (const number of pull_requests) named.add(`${dag_id} ${number}`);
  }

  // A merge explains one finding, or one for each of its task's models. Any other is a repeat.
  // A schedule may also move into the working hours, in which every task is slower.
  const explained = new Map<string, (string | null)[]>();
  for (const { dag_id, since_date, step, shape, description } of slowdowns.values()) {
    const isMove = shape === 'schedule';
    const key = behind(merged, dag_id, Date.parse(since_date))
      .filter((merge) => merge.isMove || !isMove)
      .map(({ pull }) => `${dag_id} ${pull} ${isMove}`)
      .find((each) => (explained.get(each) ?? []).every((other) => step && other && other !== step));
    if (key) explained.set(key, [...(explained.get(key) ?? []), step]);
    else mistakes.push(`false: ${description}`);
  }

  const planted = merged.filter(({ isPlanted }) => isPlanted);
  const told = planted.filter(({ dagId, pull }) => named.has(`${dagId} ${pull}`));
  for (const { dagId, pull, atMs } of planted.filter((merge) => !told.includes(merge)))
    mistakes.push(`missed: ${dagId} #${pull} of ${new Date(atMs).toISOString()}`);
  const harmless = merged.filter(({ dagId, atMs }) => !dagId && atMs > firstMs - 7 * DAY);
  tally.found += slowdowns.size;
  tally.true += [...explained.values()].flat().length;
  tally.planted += planted.length;
  tally.told += told.length;
  tally.toldAlone += told.filter(({ pull }) => alone.has(pull)).length;
  tally.harmless += harmless.length;
  tally.accused += harmless.filter(({ pull }) => alone.has(pull)).length;
  return mistakes;
}
