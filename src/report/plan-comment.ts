import { greatest, group } from 'd3-array';
import { deadlinesOf } from '../model/forecast.js';
import type { Reading } from '../model/reading.js';
import { type CheckResult, type DagResult, hasSureChange, nearnessOf } from '../model/result.js';
import type { Warning } from '../model/warning.js';
import { plural } from '../model/wording.js';
import { answerOf, harmsOthersByPool, headlineOf, summaryOf } from './answer.js';
import { changeList, keyOf } from './changes.js';
import type { Detail } from './check.js';
import { dagView, diagramOf, gapsBeside, ICONS } from './dag.js';
import { deadlineTable } from './deadlines.js';
import { code, joined, link, type Phrase, quoted, say, someNames, written } from './phrase.js';
import { countSentence, harmlessLines, packageMoves, problemList, standInSentence } from './reading.js';
import { bullets, fold, type MaybeBlock, paragraph, type View, viewOf, warningsBlock } from './view.js';
import { warningTexts } from './warnings.js';

// What a pull request is told of a plan. It is read on every one, so all that needs no action stays in the job summary.

const MOST_OTHERS = 4;
const MOST_WARNINGS = 3;
const MOST_CHANGES = 8;
const MOST_PROBLEMS = 3;
const MOST_PACKAGES = 4;
/** A larger diagram says less than the list of changes does. */
const MOST_BOXES = 6;

export function planComment(result: CheckResult, reading: Reading, detail: Detail, remarks: View): View {
  const { dags, verdict, nowMs, timelineUrl } = result;
  const [known, suspected] = [dags.filter(isKnown), dags.filter((dag) => !isKnown(dag))];
  const doubts = doubtSentences(suspected, result, reading);
  // What changed goes before the caveat that some files were not read.
  const facts = doubts.length > 0 ? known.filter((dag) => !isCaveat(dag)) : known;
  const lead =
    facts.find((dag) => isRed(dag) && !harmsOthersByPool(dag)) ??
    facts.find(isRed) ??
    facts.find(makesLate) ??
    greatest(facts, nearnessOf);
  const isPlain = verdict === 'skipped' || verdict === 'unchanged' || verdict === 'improvement';
  const others = known.filter((dag) => dag !== lead && (isRed(dag) || !isPlain) && !repeats(dag, lead));

  const [title = [], ...lines] = lead
    ? openingOf(lead, isPlain ? known.length - 1 : 0)
    : [...doubts.splice(0, 1).flat(), ...(verdict === 'skipped' ? skippedLines(result, reading) : [])];
  const opening = {
    kind: 'opening',
    icon: ICONS[verdict],
    title,
    verdict,
    lines: lines.filter(({ length }) => length > 0),
  } as const;
  const isInFull = lead !== undefined && isRed(lead);
  const full = isInFull ? dagView(lead, nowMs, detail, remarks) : [];
  const warnings = warningsOf(
    result,
    [...(lead ? (isInFull ? [] : [lead]) : suspected.slice(0, 1)), ...others],
    lead,
    opening.lines,
  );
  const unread = reading.problems.length > 0 && dags.some((dag) => (dag.unread ?? dag.failure) && !isCaveat(dag));
  const isQuiet = isPlain && warnings.length === 0 && reading.filesUnread.length === 0;

  return viewOf(
    ...(isInFull ? full.filter(({ kind }) => kind !== 'fold') : [opening, ...remarks]),
    bullets([...otherLines(others, lead, detail.rest), ...doubts.map(([fact, more]) => joined([say`${fact}.`, more]))]),
    warningsBlock(warnings),
    unread && problemList(reading.problems, MOST_PROBLEMS),
    ...full.filter(({ kind }) => kind === 'fold'),
    !isQuiet && !isInFull && detail.withFolds && fold('Details', ...detailsOf(known, reading, !unread)),
    !isQuiet && timelineUrl !== undefined && paragraph(say`📊 ${link(say`Open the whole timeline`, timelineUrl)}`),
  );
}

function isRed({ verdict }: DagResult): boolean {
  return verdict === 'error' || verdict === 'failed' || verdict === 'regression';
}

/** A pool's new size is priced for each DAG that uses it, and each of them shows the same missed deadline. */
function repeats(dag: DagResult, lead: DagResult | undefined): boolean {
  const lateIdOf = (each?: DagResult): string | false => each?.reason.kind === 'deadline' && each.reason.count.dagId;
  return harmsOthersByPool(dag) && lateIdOf(dag) !== false && lateIdOf(dag) === lateIdOf(lead);
}

function isCaveat({ unread }: DagResult): boolean {
  return unread?.kind === 'files';
}

function makesLate({ comparison }: DagResult): boolean {
  return comparison !== undefined && deadlinesOf(comparison.forecast).some(({ newlyLate }) => newlyLate > 0);
}

/** There is more to say of it than that it may use a changed file. */
function isKnown(dag: DagResult): boolean {
  return dag.verdict !== 'untimed' && dag.verdict !== 'no-baseline' ? true : hasSureChange(dag);
}

function openingOf(lead: DagResult, harmlessOthers: number): Phrase[] {
  const more = harmlessOthers > 0 && say`It costs ${plural(harmlessOthers, 'other changed DAG')} nothing that counts.`;
  return [headlineOf(lead), joined([answerOf(lead).cause, more])];
}

function skippedLines({ reason = '' }: CheckResult, reading: Reading): Phrase[] {
  const why = harmlessLines(reading, 2).map((line) => say`${line}.`);
  return [quoted(reason.replace(/\.$/, '')), joined(why.length > 0 ? why : [countSentence(reading)])];
}

/** What is only suspected: one pair of sentences for the packages, and one for the files, however many DAGs they may reach. */
function doubtSentences(
  suspected: readonly DagResult[],
  { unclaimedFiles }: CheckResult,
  reading: Reading,
): [Phrase, Phrase][] {
  const doubts: [Phrase, Phrase][] = [];
  const { environment, packages } = reading;
  if (environment.length > 0) {
    doubts.push([
      say`${someNames(environment)} changed, which may reach every task`,
      joined([
        packages.length > 0 && say`That is ${packageMoves(packages, MOST_PACKAGES)}.`,
        say`Only a run can time that.`,
      ]),
    ]);
  }
  const reached = suspected.filter(({ isOnlyReinstalled }) => !isOnlyReinstalled);
  const files = [...new Set(reached.flatMap((dag) => dag.files ?? []))].filter((file) => !environment.includes(file));
  if (reached.length === 1) doubts.push([headlineOf(reached[0]!), answerOf(reached[0]!).cause]);
  else if (reached.length > 1) {
    const dagIds = someNames(reached.map(({ dagId }) => dagId));
    doubts.push([
      say`${someNames(files, files.length > 2 ? 1 : 2)} changed, and may reach ${plural(reached.length, 'DAG')}`,
      say`No task of ${dagIds} is known to change with it.`,
    ]);
  }
  if (unclaimedFiles.length > 0) {
    doubts.push([
      say`${someNames(unclaimedFiles)} changed, and no task is seen to use ${unclaimedFiles.length > 1 ? 'them' : 'it'}`,
      say`If one does, name the file under ${code('paths')} in the config file.`,
    ]);
  }
  return doubts;
}

/** One line for all the DAGs of which the same is to be said. */
function otherLines(others: readonly DagResult[], lead: DagResult | undefined, rest: string): Phrase[] {
  const likenessOf = (dag: DagResult): string =>
    isRed(dag) || !dag.changes?.length
      ? written(answerOf(dag).cause) + (dag.reason.kind === 'break' ? '' : dag.dagId)
      : JSON.stringify([...new Set(dag.changes.map(keyOf))].sort());
  const groups = [...group(others, likenessOf)];
  const lines = groups.slice(0, MOST_OTHERS).map(([likeness, [first, ...alike]]) => {
    const dagIds = alike.map(({ dagId }) => dagId);
    if (lead && likeness === likenessOf(lead)) return say`The same goes for ${someNames([first!.dagId, ...dagIds])}.`;
    const said = isRed(first!) || first!.verdict === 'inconclusive' ? summaryOf(first!) : say`${headlineOf(first!)}.`;
    return joined([
      say`${ICONS[first!.verdict]} ${said}`,
      dagIds.length > 0 && say`The same goes for ${someNames(dagIds)}.`,
    ]);
  });
  const left = groups.slice(MOST_OTHERS).flatMap(([, alike]) => alike.map(({ dagId }) => dagId));
  return left.length > 0 ? [...lines, say`${someNames(left)} changed too, as ${rest} tells.`] : lines;
}

function warningsOf(
  result: CheckResult,
  dags: readonly DagResult[],
  lead: DagResult | undefined,
  said: readonly Phrase[],
): Phrase[] {
  const [first] = dags;
  // That the history is short is said of the first DAG alone.
  const ofDags = dags.flatMap((dag) => dag.warnings.filter(({ kind }) => kind !== 'short-history' || dag === lead));
  const isInOpening = ({ kind }: Warning): boolean =>
    kind === 'unclaimed' || (kind === 'dags-removed' && result.verdict === 'skipped');
  const texts = warningTexts([...result.warnings, ...ofDags].filter((warning) => !isInOpening(warning)));
  const opening = said.map((line) => written(line)).join(' ');
  const all = [...texts.map(quoted), ...(first ? gapsBeside(first) : [])].filter(
    (each) => !opening.includes(written(each)),
  );
  const more = all.length - MOST_WARNINGS;
  return more > 1 ? [...all.slice(0, MOST_WARNINGS), say`The JSON report has ${plural(more, 'more warning')}.`] : all;
}

function detailsOf(known: readonly DagResult[], reading: Reading, withProblems: boolean): MaybeBlock[] {
  const [only] = known.length === 1 ? known : [];
  const changes = known.flatMap(({ dagId, changes: ofDag = [] }) =>
    ofDag.map((change) => (only ? change : { ...change, dagId })),
  );
  const forecast = only?.comparison?.forecast;
  const hasPrice = forecast && (forecast.causes.length > 0 || forecast.shiftSeconds !== 0);
  return [
    changeList(changes, MOST_CHANGES),
    only && hasPrice && deadlineTable(only.dagId, forecast),
    only && (only.graphDiff?.tasks.length ?? 0) <= MOST_BOXES && diagramOf(only),
    paragraph(countSentence(reading), standInSentence(reading, MOST_WARNINGS)),
    withProblems && problemList(reading.problems, MOST_PROBLEMS),
  ];
}
