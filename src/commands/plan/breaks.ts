import type { Break } from '../../model/breaks.js';
import type { Declared } from '../../model/parse.js';
import { nameMatcher } from '../../model/paths.js';
import type { DagResult } from '../../model/result.js';
import { type Config, settingsFor } from '../../settings/config.js';
import type { Settings } from '../../settings/schema.js';
import { declaredBreaks, type Sides, sidesOf } from '../../verdict/breaks.js';
import { decided } from '../../verdict/result.js';
import type { Histories } from '../histories.js';

/** What the checkout breaks, among the DAGs that dag-id names, by the DAG that answers for it. */
export async function breaksOf(
  declared: Declared,
  histories: Histories,
  settings: Settings,
  config: Config,
): Promise<{ breaks: Map<string, Break[]>; sides: Sides }> {
  // A deadline for a glob is for the DAGs that there are.
  const hasDeadline = (dagId: string): boolean =>
    (declared.dags.has(dagId) ? settingsFor(dagId, settings, config).rules : config[dagId])?.deadline !== undefined;
  const isReported = nameMatcher(settings.dagId ?? ['**']);
  const known = await histories.known();
  const sides = sidesOf(declared, known, Date.now());
  return { breaks: declaredBreaks(declared, known, sides, { isReported, hasDeadline }), sides };
}

/** For the DAGs that have no other result, such as one that the change removes. */
export function resultsOfBreaks(
  breaks: ReadonlyMap<string, Break[]>,
  { dags }: Declared,
  settings: Settings,
  config: Config,
): DagResult[] {
  return [...breaks].map(([dagId, brokens]) => {
    const change = dags.get(dagId);
    const result = decided(dagId, { rules: settingsFor(dagId, settings, config).rules, breaks: brokens });
    return { ...result, changes: change?.changes, location: change && { file: change.file } };
  });
}
