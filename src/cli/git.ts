import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { CAPS } from '../model/caps.js';
import type { ChangedFile } from '../model/change.js';
import { LongpoleError } from '../model/errors.js';

async function git(...args: string[]): Promise<string | undefined> {
  const result = await promisify(execFile)('git', args, { maxBuffer: CAPS.replyBytes }).catch(() => undefined);
  return result?.stdout;
}

/** None outside a repository. */
export async function checkedOutCommits(): Promise<string[]> {
  const head = await git('rev-parse', 'HEAD');
  return head === undefined ? [] : [head.trim()];
}

export async function filesChangedSince(ref: string): Promise<ChangedFile[]> {
  const names = await git('diff', '--name-status', '--no-renames', '-z', '--merge-base', '--end-of-options', ref, '--');
  if (names === undefined) {
    throw new LongpoleError(
      `changed-only cannot compare the checkout with ${ref}. Fetch that ref and its history, or set base-ref.`,
    );
  }
  return [...names.matchAll(/(\w)\0([^\0]+)\0/g)].map(([, status, path]) => ({
    path: path!,
    isRemoved: status === 'D',
  }));
}
