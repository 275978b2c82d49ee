import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import artifact, { GHESNotSupportedError } from '@actions/artifact';
import { LongpoleError, messageOf } from '../model/errors.js';
import { BASELINE_FILE } from './download.js';

/** This run's earlier artifact of that name is replaced, so `makeText` must give all that it holds by then. */
export async function upload(name: string, makeText: () => Promise<string>, tempFolder: string): Promise<void> {
  const folder = await mkdtemp(join(tempFolder, 'longpole-'));
  const file = join(folder, BASELINE_FILE);
  const send = (): Promise<unknown> => artifact.uploadArtifact(name, [file], folder);
  try {
    await writeFile(file, await makeText());
    await send().catch(async (error: unknown) => {
      // A re-run, or a second step in one workflow, finds the name taken.
      if (!messageOf(error).includes('(409)')) throw error;
      await writeFile(file, await makeText());
      await artifact.deleteArtifact(name);
      await send();
    });
  } catch (error) {
    if (error instanceof LongpoleError) throw error;
    if (error instanceof GHESNotSupportedError)
      throw new LongpoleError('GitHub Enterprise Server cannot keep the artifact. Set baseline-file.');
    throw new LongpoleError(
      `The artifact ${name} could not be uploaded (${messageOf(error).split('\n')[0]}). Run the job again.`,
    );
  } finally {
    await rm(folder, { recursive: true });
  }
}
