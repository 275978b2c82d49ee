import { basename, dirname } from 'node:path';
import artifact, { GHESNotSupportedError } from '@actions/artifact';
import { LongpoleError, messageOf } from '../model/errors.js';

export function artifactName(...parts: (string | undefined)[]): string {
  return parts
    .filter((part) => part !== undefined)
    .map((part) => encodeURIComponent(part).replaceAll('*', '%2A'))
    .join('-');
}

export interface UploadOptions {
  /** Without it, the artifact lives as long as the repository allows. */
  mostDays?: number;
  /** For a file that must outlive a failure between deleting this run's earlier artifact and sending the new one. */
  replacing?: { prepare: () => Promise<void>; spareName: string };
}

/**
 * Returns the artifact's id. This run's earlier artifact of that name is replaced.
 * A file that has the artifact's own name goes up without a zip, so a browser can open it.
 */
export async function upload(name: string, file: string, { mostDays, replacing }: UploadOptions): Promise<number> {
  // The library warns of a life that is longer than the repository's.
  const retentionDays = mostDays && Math.min(mostDays, Number(process.env.GITHUB_RETENTION_DAYS) || mostDays);
  const options = { skipArchive: name === basename(file), retentionDays };
  const send = async (): Promise<number> => (await artifact.uploadArtifact(name, [file], dirname(file), options)).id!;
  const replace = async (): Promise<number> => {
    await replacing?.prepare();
    if (replacing) await upload(replacing.spareName, file, {});
    await artifact.deleteArtifact(name);
    const id = await send();
    // A spare that stays is only read twice.
    if (replacing) await artifact.deleteArtifact(replacing.spareName).catch(() => undefined);
    return id;
  };
  try {
    return await send().catch((error: unknown) => {
      // A re-run, or a second step in one workflow, finds the name taken.
      if (!messageOf(error).includes('(409)')) throw error;
      return replace();
    });
  } catch (error) {
    if (error instanceof LongpoleError) throw error;
    if (error instanceof GHESNotSupportedError)
      throw new LongpoleError('GitHub Enterprise Server cannot keep the artifact. Set baseline-file.');
    if (messageOf(error).includes('storage quota')) {
      throw new LongpoleError(
        `The artifact ${name} could not be uploaded, as the account's storage quota is full. Delete other artifacts, or raise its budget for Actions. GitHub takes up to 12 hours to notice.`,
      );
    }
    throw new LongpoleError(
      `The artifact ${name} could not be uploaded (${messageOf(error).split('\n')[0]}). Run the job again.`,
    );
  }
}
