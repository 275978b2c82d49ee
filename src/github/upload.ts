import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import artifact, { GHESNotSupportedError } from '@actions/artifact';
import { LongpoleError, messageOf } from '../model/errors.js';
import { BASELINE_FILE } from './download.js';

/** `text` must hold all that this run's earlier artifact of that name held, as it replaces that one. */
export async function upload(name: string, text: string, tempFolder: string): Promise<void> {
  const folder = await mkdtemp(join(tempFolder, 'longpole-'));
  const file = join(folder, BASELINE_FILE);
  const send = (): Promise<unknown> => artifact.uploadArtifact(name, [file], folder);
  try {
    await writeFile(file, text);
    await send().catch(async (error: unknown) => {
      // A re-run, or a second step in one workflow, finds the name taken.
      if (!messageOf(error).includes('(409)')) throw error;
      await artifact.deleteArtifact(name);
      await send();
    });
  } catch (error) {
    if (error instanceof GHESNotSupportedError)
      throw new LongpoleError('GitHub Enterprise Server cannot keep the artifact. Set baseline-file.');
    throw new LongpoleError(
      `The artifact ${name} could not be uploaded (${messageOf(error).split('\n')[0]}). Run the job again.`,
    );
  } finally {
    await rm(folder, { recursive: true });
  }
}
