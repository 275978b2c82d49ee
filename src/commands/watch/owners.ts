import { Owners } from '../../checkout/owners.js';
import { fileOfDag, isAside, isServedAs, modelOfTask } from '../../edits/recorded/file-touches.js';
import { bareName } from '../../edits/recorded/touches.js';
import { LongpoleError } from '../../model/errors.js';
import type { Ledger } from '../../model/ledger.js';
import type { SubjectInDag } from '../../model/review.js';
import type { Warning } from '../../model/warning.js';
import { isStep, type WatchFinding } from '../../model/watch.js';
import { firstCauseOf } from '../../verdict/watch/inquiries.js';

/** Airflow's own default names nobody. */
const NOBODY = 'airflow';

/** Gives the owners of some models, tasks or DAGs, in that order. None has the sign that would mention it. */
export type OwnersOf = (subjects: readonly SubjectInDag[]) => Promise<string[]>;

export function ownersIn(
  ledger: Ledger,
  { root, dagsFolder }: { root: string; dagsFolder: string },
  warnings: Set<Warning>,
): OwnersOf {
  const checkout = new Owners(root);
  let refusal: Warning | undefined;
  const inCheckout = async ({ dagId, taskId, step }: SubjectInDag): Promise<string[]> => {
    const model = step === null ? modelOfTask(taskId) : bareName(step);
    const ofModel = model === undefined ? undefined : await checkout.ofModel(model);
    const file = fileOfDag(dagId, ledger);
    const path = (await checkout.files()).find((each) => file && isServedAs(each, file) && !isAside(each, dagsFolder));
    return ofModel ?? (path === undefined ? [] : checkout.ofFile(path));
  };

  return async (subjects) => {
    const owners: string[] = [];
    for (const subject of subjects) {
      const named = await inCheckout(subject).catch((error: unknown) => {
        if (!(error instanceof LongpoleError)) throw error;
        warnings.add((refusal ??= { kind: 'error', message: error.message }));
        return [];
      });
      const { setups, profiles } = ledger.factsOf(subject.dagId);
      const ofDag = (setups.at(-1) ?? profiles.at(-1))?.setup?.owners ?? [];
      owners.push(...(subject.step === null ? [...ofDag, ...named] : [...named, ...ofDag]));
    }
    const plain = owners.map((owner) => owner.trim().replace(/^@+|,$/g, ''));
    return [...new Set(plain)].filter((owner) => owner !== '' && owner.toLowerCase() !== NOBODY);
  };
}

/** Gives each finding the owners of its cause, and then those of its own DAG. */
export async function withOwners(findings: readonly WatchFinding[], ownersOf: OwnersOf): Promise<WatchFinding[]> {
  const owned: WatchFinding[] = [];
  for (const finding of findings) owned.push({ ...finding, owners: await ownersOf(subjectsOf(finding)) });
  return owned;
}

function subjectsOf(finding: WatchFinding): SubjectInDag[] {
  if (finding.kind === 'growing') return [finding.source ?? finding, finding];
  const cause = isStep(finding) ? finding.wait : firstCauseOf(finding);
  const steps = finding.kind === 'late' ? finding.behind : [];
  if (cause?.otherId === undefined) return [...steps, finding];
  const taskId = ('taskId' in cause && cause.taskId) || null;
  return [...steps, { dagId: cause.otherId, taskId, step: ('step' in cause && cause.step) || null }, finding];
}
