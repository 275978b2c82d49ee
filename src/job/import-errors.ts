import { isErrorOf, listImportErrors, type ImportError } from '../airflow/import-errors.js';
import type { Session } from '../airflow/session.js';
import type { Sources } from '../checkout/sources.js';
import type { Dag } from '../model/run.js';

/** Python's own limit on the depth of calls. Each frame costs a search of the checkout. */
const MOST_FRAMES = 1000;

interface Frame {
  path: string;
  line: number;
  code: string;
}

/** The error in the DAG's file or, for a DAG that Airflow has never seen, in a checked-out file that names it. */
export async function importErrorOf(
  session: Session,
  sources: Sources,
  dagId: string,
  dag?: Dag,
): Promise<ImportError | undefined> {
  if (dag && !dag.hasImportErrors && !dag.isStale) return undefined;
  const { errors, unread } = await listImportErrors(session);
  for (const error of errors) {
    const named = dag ? [] : await sources.find(error.file);
    const namesDag = named.some(({ text }) =>
      [`"${dagId}"`, `'${dagId}'`, `def ${dagId}(`, `dag_id: ${dagId}\n`].some((name) => text.includes(name)),
    );
    if (namesDag || (dag && isErrorOf(dag, error))) return error;
  }
  // A DAG that was removed keeps the mark too, but then no file is checked out for it.
  if (unread === undefined || !dag?.hasImportErrors || (await sources.find(dag.file)).length === 0) return undefined;
  return { file: dag.file, atMs: 0, error: `Its error could not be read. ${unread}`, stackTrace: '' };
}

/** Whether the stack trace quotes a line that the checked-out file does not have there. */
export async function isFromOtherCode(sources: Sources, { stackTrace }: ImportError): Promise<boolean> {
  for (const { path, line, code } of framesOf(stackTrace)) {
    const files = /site-packages|\/lib\/python|\*\*\*/.test(path + code) ? [] : await sources.find(path);
    if (files.length > 0 && !files.some(({ text }) => text.split('\n')[line - 1]?.trim() === code.trim())) return true;
  }
  return false;
}

/** The frames that quote their code. The pattern begins only at a line's start, so that no line is tried twice. */
function framesOf(stackTrace: string): Frame[] {
  const frames: Frame[] = [];
  for (const [, path, line, code] of stackTrace.matchAll(/^[ |]*File "([^"\n]+)", line (\d+)(?!\d).*\n {4}(.+)/gm)) {
    if (path && code) frames.push({ path, line: Number(line), code });
    if (frames.length === MOST_FRAMES) break;
  }
  return frames;
}
