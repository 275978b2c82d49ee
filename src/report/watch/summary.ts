import type { RecordResult } from '../../model/result.js';
import { byCause, type Together } from '../../model/watch.js';
import type { WatchDoubt, WatchResult } from '../../model/watch-result.js';
import { plural } from '../../model/wording.js';
import { minuteOf } from '../figures.js';
import { code, type Phrase, say, someNames } from '../phrase.js';
import { recordView } from '../record.js';
import { bullets, fold, type MaybeBlock, paragraph, type View, viewOf, warningsBlock } from '../view.js';
import { warningTexts } from '../warnings.js';
import { causeBlocks, detailsOf, explanationOf, titleOf } from './cause-blocks.js';
import { deadlineRecordTable } from './deadline-tables.js';
import { dayName, headlineOf, ICONS, stepSentence } from './sentences.js';
import { missingHistorySentence, unaccountedBlocks } from './unaccounted.js';

const ENDINGS = { accepted: 'Accepted', fixed: 'Over', withdrawn: 'Taken back', standing: '', dismissed: '' } as const;

/** On a page, more than these would push the day out of sight. */
const OPEN_FINDINGS = 4;

/** `most` is how many findings are given in full. A page has the deadlines in its review. */
export function watchView(result: WatchResult, most = Infinity, isPage = false): View {
  const { findings, newIds, closed, pending, deadlines, recorded, errors, warnings } = result;
  const [first, ...rest] = byCause(findings);
  const isNew = (cause: Together): boolean => cause.some(({ id }) => newIds.has(id));
  const causes = rest.length + 1 < findings.length ? ` of ${plural(rest.length + 1, 'cause')}` : '';
  const tally = say`${plural(findings.length, 'finding')}${causes} in ${plural(result.watchedIds.length, 'DAG')}, ${newIds.size || 'none'} of them new.`;
  const ended = closed.filter(({ kind, state }) => kind !== 'faster' || state !== 'accepted').slice(0, most);
  const others = rest
    .slice(0, most)
    .map((cause) => causeBlocks(cause, { isMarkedNew: isNew(cause) && newIds.size < findings.length }));
  const folded = isPage ? others.splice(OPEN_FINDINGS) : [];
  return viewOf(
    first
      ? { kind: 'opening', icon: ICONS[first[0].kind], title: titleOf(first), lines: [explanationOf(first)] }
      : quietOpening(result),
    ...(first ? detailsOf(first) : []),
    ...others.flat(),
    fold(plural(folded.length, 'more finding'), ...folded.flat()),
    first &&
      paragraph(findings.length > 1 ? tally : isNew(first) ? say`This finding is new.` : say`This finding is not new.`),
    rest.length > most && paragraph(say`The JSON report has the other ${rest.length - most}.`),
    ...unaccountedBlocks(result.unaccounted, most),
    !isPage && deadlineRecordTable(deadlines),
    paragraph(...coverage(result), missingHistorySentence(result)),
    fold(
      'Slow, and not yet a finding',
      bullets(pending.slice(0, most).map((step) => say`${code(step.dagId)}: ${stepSentence(step)}`)),
      pending.some(({ shape }) => !shape) &&
        paragraph(say`Chance or a busy cluster could explain these, so more runs must bear them out.`),
    ),
    fold('No longer open', bullets(ended.map((finding) => say`${ENDINGS[finding.state]}: “${headlineOf(finding)}”.`))),
    recorded && recordedFold(recorded, 10 * most),
    warningsBlock([...errors, ...warningTexts(warnings)]),
  );
}

function recordedFold({ dags }: RecordResult, most: number): MaybeBlock {
  const idle = dags.filter(({ problem }) => problem === 'no-runs');
  const others = dags.filter((dag) => !idle.includes(dag)).slice(0, most);
  const ofIdle = idle.length > 0 && say`No finished run yet: ${someNames(idle.map(({ dagId }) => dagId))}.`;
  return fold('What was recorded', ...recordView({ dags: others, warnings: [] }), paragraph(ofIdle));
}

/** With no finding, the gravest doubt is the answer. */
function quietOpening({ doubts: [doubt], watchedIds, youngIds }: WatchResult): MaybeBlock {
  const none = say`No findings in ${plural(watchedIds.length - youngIds.length, 'DAG')}`;
  if (!doubt) return { kind: 'opening', icon: '✅', title: none, lines: [] };
  const phrase = doubtPhrase(doubt);
  if (doubt.kind === 'few-runs') return { kind: 'opening', icon: '⚪', title: phrase, lines: [] };
  if (doubt.kind === 'slow-lately')
    return { kind: 'opening', icon: '⚪', title: say`${none} yet`, lines: [say`${phrase}.`] };
  if (doubt.kind.startsWith('accepted')) return { kind: 'opening', icon: '⚪', title: none, lines: [say`${phrase}.`] };
  const catchesUp = doubt.kind === 'unread' ? ' The next job catches up.' : '';
  return {
    kind: 'opening',
    icon: '⚠️',
    title: phrase,
    lines: [say`The runs that Longpole has show no finding.${catchesUp}`],
  };
}

function doubtPhrase(doubt: WatchDoubt): Phrase {
  switch (doubt.kind) {
    case 'unread':
      return say`Airflow did not give the new runs of ${someNames(doubt.dagIds)}`;
    case 'unknown-deadline':
      return say`It is not known whether ${someNames(doubt.dagIds)} met each deadline of the last week`;
    case 'failing':
      return say`The newest run of ${someNames(doubt.dagIds)} failed`;
    case 'no-runs':
      return say`The history has no recent run of ${someNames(doubt.dagIds)} to hold to a deadline`;
    case 'no-end-task':
      return say`The deadline of ${someNames(doubt.dagIds)} is for an ${code('end-task-id')} that it does not have`;
    case 'old-history':
      return say`Production has not been read since ${dayName(doubt.readMs)}`;
    case 'lost-history':
      return say`Production's history is lost`;
    case 'unaccounted':
      return say`${plural(doubt.count, 'earlier finding')} may still stand`;
    case 'unread-feedback':
      return say`GitHub did not give the earlier findings`;
    case 'few-runs':
      return say`Production has too few runs to show a slowdown yet`;
    case 'accepted-miss':
      return say`Still late, which was accepted: ${someNames(doubt.dagIds)}`;
    case 'accepted-stop':
      return say`Still stopped, which was accepted: ${someNames(doubt.dagIds)}`;
    case 'slow-lately':
      return say`${someNames(doubt.dagIds)} ran slow lately, and it is too early to say why`;
  }
}

/** These have a place of their own in the report. */
const SHOWN_ELSEWHERE: readonly WatchDoubt['kind'][] = ['lost-history', 'unaccounted', 'few-runs', 'slow-lately'];

function coverage({ findings, doubts, youngIds, watchedIds, deadlines, newestMs }: WatchResult): (Phrase | false)[] {
  const others = doubts.slice(findings.length > 0 ? 0 : 1).filter(({ kind }) => !SHOWN_ELSEWHERE.includes(kind));
  return [
    newestMs !== undefined && say`The newest run ended at ${minuteOf(newestMs)} UTC.`,
    ...others.map((doubt) => say`${doubtPhrase(doubt)}.`),
    youngIds.length > 0 &&
      youngIds.length < watchedIds.length &&
      say`Too few runs to show a slowdown yet: ${someNames(youngIds)}.`,
    deadlines.length === 0 &&
      !doubts.some(({ kind }) => kind === 'no-runs') &&
      say`No DAG has a ${code('deadline')}, so none was checked.`,
  ];
}
