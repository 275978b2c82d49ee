import { createHash } from 'node:crypto';
import { unzipSync, type UnzipFileInfo } from 'fflate';
import { CAPS, MEBIBYTE } from '../model/caps.js';
import { LongpoleError } from '../model/errors.js';
import type { GitHub } from './client.js';

export const BASELINE_FILE = 'baseline.json';

interface Listed {
  id: number;
  name: string;
  size_in_bytes: number;
  digest?: string | null;
}

/** The baseline in an artifact. @actions/artifact would unpack it to disk, with no limit on its size. */
export async function download({ api, repo }: GitHub, { id, name, size_in_bytes, digest }: Listed): Promise<string> {
  const refuse = (why: string): LongpoleError =>
    new LongpoleError(
      `The baseline artifact ${name} (id ${id}) ${why}, and was left as it is. Delete it to use the one before.`,
    );
  const limit = (bytes: number, most: number, form: string): void => {
    if (bytes > most) throw refuse(`is over the limit of ${most / MEBIBYTE} MiB ${form}`);
  };
  limit(size_in_bytes, CAPS.packedBaselineBytes, 'packed');
  const request = { parseSuccessResponseBody: false };
  const { data } = await api.actions.downloadArtifact({ ...repo, artifact_id: id, archive_format: 'zip', request });
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of data as AsyncIterable<Uint8Array>) {
    limit((bytes += chunk.length), CAPS.packedBaselineBytes, 'packed');
    chunks.push(chunk);
  }
  const zip = Buffer.concat(chunks);
  if (digest && digest !== `sha256:${createHash('sha256').update(zip).digest('hex')}`)
    throw refuse('is corrupt (its digest does not match)');

  const filter = (file: UnzipFileInfo): boolean => {
    limit(file.originalSize, CAPS.baselineBytes, 'unpacked');
    return file.name === BASELINE_FILE;
  };
  let file: Uint8Array | undefined;
  try {
    file = unzipSync(zip, { filter })[BASELINE_FILE];
  } catch (error) {
    throw error instanceof LongpoleError ? error : refuse('is corrupt (it is not a zip file)');
  }
  if (!file) throw refuse(`is corrupt (it holds no ${BASELINE_FILE})`);
  return new TextDecoder().decode(file);
}
