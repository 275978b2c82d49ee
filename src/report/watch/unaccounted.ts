import type { Unaccounted, WatchResult } from '../../model/watch-result.js';
import { code, type Phrase, say } from '../phrase.js';
import { bullets, type MaybeBlock, paragraph } from '../view.js';
import { dayName, subjectPhrase } from './sentences.js';

const KINDS = {
  slower: 'got slower',
  faster: 'got faster',
  late: 'missed its deadline',
  stopped: 'had stopped',
  growing: 'was growing toward its deadline',
} as const;
const REASONS: Record<Unaccounted['why'], string> = {
  'no-record': 'The history that held this finding is lost, as when its artifact has expired or been deleted.',
  unwatched: 'That DAG is no longer watched: it was renamed, removed, or left out of dag-id.',
  unread: "Airflow did not give that DAG's new runs.",
  'no-deadline': 'This job has no deadline for that DAG. Check that it reads the config file.',
};
const MISSING_HISTORY = {
  new: 'No history was found, so this job starts one, as a first job does. If an earlier job made one, check that this one looks in the same place.',
  lost: "The history is lost: its artifact has expired, has been deleted, or was never uploaded. This job starts a new one from Airflow's newest runs, without the older days and the findings that began in them.",
} as const;

export function missingHistorySentence({ missingHistory }: WatchResult): Phrase | false {
  return missingHistory !== undefined && say`${MISSING_HISTORY[missingHistory]}`;
}

export function unaccountedSentence(finding: Unaccounted): Phrase {
  const { dagId, kind, taskId, sinceMs, why } = finding;
  const where = taskId === null ? '' : say`, in ${subjectPhrase(finding)}`;
  // The id of a `growing` finding has no date.
  const when = kind === 'growing' ? '' : ` on ${dayName(sinceMs)}`;
  return say`${code(dagId)} ${KINDS[kind]}${when}${where}. ${REASONS[why]}`;
}

export function unaccountedBlocks(findings: readonly Unaccounted[], most: number): MaybeBlock[] {
  if (findings.length === 0) return [];
  return [
    paragraph(say`Longpole cannot tell whether these earlier findings are over:`),
    bullets(findings.slice(0, most).map(unaccountedSentence)),
    findings.length > most && paragraph(say`The JSON report has the other ${findings.length - most}.`),
  ];
}
