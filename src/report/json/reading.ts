import type { Break } from '../../model/breaks.js';
import type { DoctorResult, Problem, Reading } from '../../model/reading.js';
import { someOf } from '../../model/wording.js';
import { breakSentence } from '../breaks.js';
import { type Phrase, PLAIN, written } from '../phrase.js';
import { adviceOn } from '../problems.js';
import { environmentSentence, harmlessWords, standInSentence } from '../reading.js';
import { warningTexts } from '../warnings.js';

/** A cure may be a command, which must not be cut short. */
function whole(phrase: Phrase): string {
  return written(phrase, { ...PLAIN, name: (name) => name });
}

export function breakJson(broken: Break): object {
  return {
    dag_id: broken.dagId,
    task_id: broken.taskId,
    kind: broken.kind,
    description: written(breakSentence(broken)),
  };
}

function problemJson(problem: Problem): object {
  const { cause, cure } = adviceOn(problem);
  return { cause: whole(cause), place: problem.place, files: problem.files, cure: whole(cure) };
}

/** Null counts mean that the DAG files were not loaded. */
export function readingJson(reading: Reading | undefined): object {
  return {
    files_read: reading?.filesRead ?? null,
    files_unread: reading?.filesUnread ?? [],
    problems: reading?.problems.map(problemJson) ?? [],
    stand_ins: reading?.standIns.map(({ kind, name, place }) => ({ kind, name, place })) ?? [],
  };
}

export function accountJson(reading: Reading | undefined): object {
  const harmless = [...(reading?.harmless ?? [])];
  return {
    harmless_files: harmless.map(([file, reason]) => ({ file, reason, description: harmlessWords(reason) })),
    packages: reading?.packages ?? [],
  };
}

/** What the other formats say in sentences of their own. */
export function readingWarnings(reading: Reading): string[] {
  const unread = reading.problems
    .filter(({ files }) => files.some((file) => reading.filesUnread.includes(file)))
    .map(
      (problem) =>
        `The DAGs in ${someOf(problem.files)} were not read. ${problem.place}: ${whole(adviceOn(problem).cause)}`,
    );
  const sentences = [environmentSentence(reading), standInSentence(reading, Infinity)];
  return [...sentences.flatMap((sentence) => (sentence ? whole(sentence) : [])), ...unread];
}

export function doctorJson({ reading, findings, breaks, warnings }: DoctorResult): object {
  return {
    ...readingJson(reading),
    dags: reading.dagCount,
    findings,
    breaks: breaks.map(breakJson),
    warnings: warningTexts(warnings),
  };
}
