import { writeFile } from 'node:fs/promises';
import { fileStore } from '../checkout/baseline-file.js';
import { Artifacts, type Found } from '../github/artifacts.js';
import type { GitHub } from '../github/client.js';
import { BASELINE_FILE } from '../github/download.js';
import type { Event } from '../github/event.js';
import { upload } from '../github/upload.js';
import { messageOf, StatusError } from '../model/errors.js';
import type { Warning } from '../model/warning.js';
import type { Settings } from '../settings/schema.js';
import { Baseline } from '../store/baseline.js';
import { parseBaseline } from '../store/format.js';
import { textWith } from '../store/size-cap.js';
import type { BaselineStore, Stored } from '../store/store.js';
import { newTempFile, workspace } from './runner.js';

export function storesFor(
  github: GitHub,
  event: Event,
  settings: Settings,
): { baseline: BaselineStore; production?: BaselineStore } {
  const { baselineFile, key, productionFile, productionKey, quoteLog } = settings;
  const parse = (text: string, name: string): Baseline => parseBaseline(text, name, quoteLog);
  const baseline =
    baselineFile === undefined
      ? artifactStore(
          new Artifacts(github, event.branch, key, parse),
          event.branch,
          "Airflow's earlier runs are used, if there are any",
          event.records,
        )
      : fileStore(baselineFile, workspace, quoteLog);
  if (productionKey === undefined) {
    return {
      baseline,
      production: productionFile === undefined ? undefined : fileStore(productionFile, workspace, quoteLog),
    };
  }
  const { defaultBranch } = event;
  const lacking = `there is no forecast. Check the job that records with the key ${productionKey}`;
  return {
    baseline,
    production: artifactStore(new Artifacts(github, defaultBranch, productionKey, parse), defaultBranch, lacking),
  };
}

/** `withoutIt` says what happens if there is no artifact. That is no warning to the job that `isSeeding` it. */
function artifactStore(
  artifacts: Artifacts<Baseline>,
  branch: string,
  withoutIt: string,
  isSeeding = false,
): BaselineStore {
  const { name, spareName } = artifacts;
  const origin = { source: 'artifact', name: branch } as const;
  const baselineOf = ({ files }: Found<Baseline>): Baseline =>
    files.reduce((all, file) => all.with(file), Baseline.EMPTY);

  const load = async (isStrict: boolean): Promise<Stored> => {
    const found = await artifacts.find(!isStrict);
    const instead = found.files.length > 0 ? 'an older one is used' : withoutIt;
    const isLacking = found.lostNewer || (found.files.length === 0 && !isSeeding);
    const warnings: Warning[] = isLacking
      ? [{ kind: 'artifact-lacking', branch, hasVanished: found.lostNewer, instead }]
      : [];
    const isMissing = found.files.length === 0;
    return { origin, baseline: baselineOf(found), isMissing, hasExpired: isMissing && found.lostNewer, warnings };
  };
  const fallBack = (error: unknown): Stored => {
    if (!(error instanceof StatusError)) throw error;
    return {
      origin,
      isMissing: true,
      baseline: Baseline.EMPTY,
      warnings: [{ kind: 'artifact-unread', why: error.message, instead: withoutIt }],
    };
  };
  return {
    load: (isStrict = false) => (isStrict ? load(true) : load(false).catch(fallBack)),
    // If the history cannot be read, nothing is uploaded: a newer artifact without it would hide it.
    add: async (addition) => {
      const file = await newTempFile(BASELINE_FILE);
      let cuts: Warning[] = [];
      const write = async (): Promise<void> => {
        const { text, warnings } = await textWith(baselineOf(await artifacts.find()), addition);
        cuts = warnings;
        await writeFile(file, text);
      };
      await write();
      const crowding = await artifacts.makeRoom().catch(messageOf);
      await upload(name, file, { replacing: { prepare: write, spareName } });
      return crowding ? [...cuts, { kind: 'error', message: crowding }] : cuts;
    },
  };
}
