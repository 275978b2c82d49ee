import { readLog } from '../airflow/logs.js';
import { setNote } from '../airflow/runs.js';
import type { Session } from '../airflow/session.js';
import { messageOf } from '../model/errors.js';
import type { DagResult, Failure } from '../model/result.js';
import type { Warning } from '../model/warning.js';
import { NOTE_PREFIX, noteOf } from '../report/note.js';

/** About a Python stack trace. */
const QUOTED_LOG_LINES = 30;

/** Adds the end of a failed task's log, if that may be shown. */
export async function withLog(session: Session, failure: Failure): Promise<Failure> {
  if (failure.kind !== 'task' || !session.quoter.isOn) return failure;
  const all = await readLog(session, failure.first).then(
    (lines) => lines.map(({ text }) => text),
    (error: unknown) => [`The log could not be read: ${messageOf(error)}`],
  );
  const lines = all.filter((line) => line.trim() !== '' && !/::(end)?group::/.test(line));
  return { ...failure, log: session.quoter.text(lines.join('\n'))?.split('\n').slice(-QUOTED_LOG_LINES).join('\n') };
}

/** Writes the verdict to the run's note, and adds a warning if that cannot be done. */
export async function withNote(session: Session, result: DagResult): Promise<DagResult> {
  if (!result.trace) return result;
  const { run } = result.trace;
  const warn = (warning: Warning): DagResult => ({ ...result, warnings: [...result.warnings, warning] });
  if (run.note && !run.note.startsWith(NOTE_PREFIX)) return warn({ kind: 'note-kept' });
  return setNote(session, run, noteOf(result, Date.now())).then(
    () => result,
    (error: unknown) => warn({ kind: 'note-unwritten', why: messageOf(error) }),
  );
}
