import { parseBaseline, serializeBaseline } from '../baseline/format.js';
import { merge, type Baseline, type BaselineStore, type Stored } from '../baseline/history.js';
import type { Artifacts, Found } from '../github/artifacts.js';
import { upload } from '../github/upload.js';
import { StatusError } from '../model/errors.js';
import { tempFolder } from './runner.js';

export function artifactStore(artifacts: Artifacts, branch: string): BaselineStore {
  const { name } = artifacts;
  const origin = { source: 'artifact', name: branch } as const;
  const baselineOf = ({ files }: Found): Baseline =>
    files.reduce<Baseline>(
      (all, { id, text }) => merge(all, parseBaseline(text, `artifact ${name} (id ${id})`)),
      new Map(),
    );

  const load = async (): Promise<Stored> => {
    const found = await artifacts.find(true);
    const instead =
      found.files.length > 0 ? 'an older one is used' : "Airflow's earlier runs are used, if there are any";
    const problem = found.lostNewer
      ? `The newest baseline artifact of ${branch} has expired or vanished`
      : found.files.length === 0 && `${branch} has no baseline artifact yet`;
    return { ...origin, baseline: baselineOf(found), warnings: problem ? [`${problem}, so ${instead}.`] : [] };
  };
  const fallBack = (error: unknown): Stored => {
    if (!(error instanceof StatusError)) throw error;
    return {
      ...origin,
      baseline: new Map(),
      warnings: [`${error.message} Until then, Airflow's earlier runs are used.`],
    };
  };
  return {
    load: () => load().catch(fallBack),
    // If the history cannot be read, nothing is uploaded: a newer artifact without it would hide it.
    add: (runs) =>
      upload(name, async () => serializeBaseline(merge(baselineOf(await artifacts.find()), runs)), tempFolder),
  };
}
