import { group } from 'd3-array';
import { messageIn } from '../model/quoting.js';
import type { DoctorResult, Harmless, Input, PackageChange, Problem, Reading, Unread } from '../model/reading.js';
import { plural } from '../model/wording.js';
import type { Answer } from './answer.js';
import { breakSentence } from './breaks.js';
import { code, joined, type Phrase, quoted, say, someNames, strong } from './phrase.js';
import { adviceOn } from './problems.js';
import { bullets, fold, type MaybeBlock, paragraph, type View, viewOf, warningsBlock } from './view.js';
import { warningTexts } from './warnings.js';

/** A comment has room for these. The JSON report has them all. */
const MOST_PROBLEMS = 10;
const MOST_NAMES = 40;
const MOST_PACKAGES = 12;

const HARMLESS_WORDS: Record<Harmless, string> = {
  layout: 'Only comments or layout changed',
  spelling: 'Only annotations or local names changed',
  label: 'Only owners, tags or descriptions changed',
  unused: 'Only functions that nothing names changed',
  moved: 'Only moved',
  doc: 'Docs',
  test: 'Tests',
  tooling: 'CI and development tools',
  untracked: 'Not in Git, and not used',
  'other-project': 'Another project',
  unrun: 'No change to a dbt node that a task here runs',
  'new-pools': 'No pool has another size',
};

export function harmlessWords(reason: Harmless): string {
  return HARMLESS_WORDS[reason];
}

export function countSentence({ dagsFolder, filesRead, filesUnread }: Reading): Phrase {
  const total = plural(filesRead + filesUnread.length, 'file');
  const where = dagsFolder === '' ? say`the repository` : code(dagsFolder);
  return say`In ${where}, ${filesRead} of ${total} ${filesRead === 1 ? 'was' : 'were'} read.`;
}

/** Each kind once, with its names: the Variables `a`, `b` and the Connection `c`. */
export function inputsPhrase(inputs: readonly Input[], most: number): Phrase {
  const kinds = [...group(inputs, ({ kind }) => kind)].map(([kind, alike]) => {
    const names = alike.map(({ name }) => name);
    if (kind === 'credential') return say`a login to Google Cloud`;
    if (kind === 'server') return names.includes('network') ? say`the network` : say`Airflow's database`;
    return say`the ${kind}${alike.length > 1 ? 's' : ''} ${someNames(names, most)}`;
  });
  return joined(kinds, '; ');
}

export function standInSentence({ standIns }: Reading, most = MOST_NAMES): Phrase | undefined {
  return standIns.length > 0 ? say`Stand-ins took the place of ${inputsPhrase(standIns, most)}.` : undefined;
}

export function packageMoves(packages: readonly PackageChange[], most: number): Phrase {
  const wordsOf = ({ name, from, to }: PackageChange): string => `${name} ${from ?? 'none'} → ${to ?? 'none'}`;
  return someNames([...new Set(packages.map(wordsOf))], most);
}

export function environmentSentence({ environment, packages }: Reading): Phrase | undefined {
  if (environment.length === 0 && packages.length === 0) return undefined;
  const moves = packageMoves(packages, MOST_PACKAGES);
  if (environment.length === 0) return say`Only development tools changed among the packages: ${moves}.`;
  return say`${someNames(environment)} changed, which may reach every task${packages.length > 0 ? say`: ${moves}` : ''}.`;
}

function problemSentence(problem: Problem): Phrase {
  const { cause, cure } = adviceOn(problem);
  const { files, place } = problem;
  const isOwn = files.length === 0 || (files.length === 1 && place.startsWith(files[0] ?? ''));
  const cost = !isOwn && say`This affects ${someNames(files)}.`;
  return joined([say`${code(place)}:`, cause, cost, say`${strong('Cure:')} ${cure}`]);
}

export function problemList(problems: readonly Problem[], most: number): MaybeBlock {
  const more = problems.length > most && say`${code('longpole doctor')} lists ${problems.length - most} more.`;
  return bullets([...problems.slice(0, most).map(problemSentence), more]);
}

/** One for each reason. */
export function harmlessLines({ harmless }: Reading, mostNames: number): Phrase[] {
  return [...group(harmless, ([, reason]) => reason)].map(([reason, files]) => {
    const paths = files.map(([path]) => path);
    return say`${HARMLESS_WORDS[reason]}: ${someNames(paths, mostNames)}`;
  });
}

/** The foot of a report. `isInDoubt` says that what was not read has decided a verdict. */
export function readingBlocks(reading: Reading, isInDoubt: boolean, withFolds: boolean): MaybeBlock[] {
  const problems = withFolds && problemList(reading.problems, MOST_PROBLEMS);
  const harmless = harmlessLines(reading, MOST_PACKAGES);
  return [
    paragraph(countSentence(reading), standInSentence(reading)),
    isInDoubt ? problems : fold('What stands in the way of reading them all', problems),
    withFolds && fold(`${plural(reading.harmless.size, 'changed file')} that no DAG depends on`, bullets(harmless)),
  ];
}

export function unreadAnswer(unread: Unread): Answer {
  const notRead = say`could not be read here`;
  switch (unread.kind) {
    case 'file':
      return {
        predicate: notRead,
        cause: say`Why: ${quoted(`${unread.file} was not read: ${messageIn(unread.error)}`)}`,
      };
    case 'files':
      return {
        predicate: say`was read only in part`,
        cause: say`${countSentence(unread.reading)} The others may use the changed ${someNames(unread.changed)}.`,
      };
    case 'no-dags': {
      const [problem] = unread.reading.problems;
      const advice = problem && adviceOn(problem);
      return {
        predicate: say`gave no DAG, so this change was not checked`,
        cause: joined([countSentence(unread.reading), advice?.cause, advice?.cure]),
      };
    }
    case 'shared':
      return {
        predicate: say`could not be read apart from its base`,
        cause: say`Both sides got the same ${someNames(unread.shared)}, which may come from the changed ${someNames(unread.changed)}. Set ${code('prepare')} to the command that makes it.`,
      };
    case 'dropped':
      return {
        predicate: say`is no longer made, and may have been dropped by mistake`,
        cause: joined([
          say`${someNames(unread.changed)} changed and is still there.`,
          unread.logged !== null && say`Its factory logged a complaint at ${code(unread.logged)}.`,
        ]),
      };
    case 'duplicate':
      return {
        predicate: say`is defined twice`,
        cause: say`It is in ${someNames(unread.files)}, and Airflow keeps only one.`,
      };
    case 'other-dag':
      return {
        predicate: say`loads differently here than where it runs`,
        cause: say`Its history runs ${someNames(unread.taskIds, MOST_PACKAGES)}, which the base's parse lacks. It depends on ${inputsPhrase(unread.inputs, MOST_PACKAGES)}. Give the job production's values, with ${code('variables-file')} or in its environment.`,
      };
  }
}

export function doctorView({ reading, findings, breaks, warnings }: DoctorResult): View {
  const { problems, dagCount } = reading;
  const count = problems.length + breaks.length;
  const title = count === 0 ? say`Longpole can read your DAGs` : say`Longpole found ${plural(count, 'problem')}`;
  const lines = [say`${countSentence(reading)} That gave ${plural(dagCount, 'DAG')}.`];
  return viewOf(
    { kind: 'opening', icon: count === 0 ? '✅' : '🟡', title, lines },
    problemList(problems, Infinity),
    breaks.length > 0 && paragraph(say`These are broken already, so no change is blamed for them:`),
    bullets(breaks.map(breakSentence)),
    breaks.some((broken) => 'lacks' in broken && broken.lacks === 'date') &&
      paragraph(
        say`If such a link works in production, give the job production's ${code('default_timezone')} and ${code('create_cron_data_intervals')}.`,
      ),
    paragraph(
      standInSentence(reading, Infinity),
      reading.standIns.some(({ kind }) => kind === 'Variable' || kind === 'Connection') &&
        say`If they decide which tasks there are, give real values with ${code('variables-file')} or ${code('AIRFLOW_CONN_<ID>')}.`,
    ),
    paragraph(...findings.map(quoted)),
    warningsBlock(warningTexts(warnings)),
  );
}
