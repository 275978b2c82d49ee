import { context } from '@actions/github';
import * as z from 'zod';
import { LongpoleError } from '../model/errors.js';

/** Only these events run the branch's own code, so only their runs write a baseline or are trusted to have. */
export const RECORDING_EVENTS: readonly string[] = ['push', 'schedule', 'workflow_dispatch'];

export interface Event {
  name: string;
  /** Any of these counts as the code under test. The first is the one to show. */
  commits: [string, ...string[]];
  /** The branch whose baseline applies. */
  branch: string;
  /** Scheduled jobs run on this branch, so production's history is there. */
  defaultBranch: string;
  records: boolean;
  pull?: Pull;
  /** The pull request that a merge group tests. It gets no comment, but its label counts. */
  queuedPullNumber?: number;
  /** From a fork or from Dependabot, and so without the repository's secrets. */
  isOutsider: boolean;
  /** The commits between which a push or a merge group made its changes. */
  range?: string;
  /** The commit before a push or a merge group, or the tip of a pull request's base branch. */
  baseSha?: string;
}

export interface Pull {
  number: number;
  labels: string[];
  headSha: string;
}

const side = z.object({
  ref: z.string().optional(),
  sha: z.string().optional(),
  repo: z.object({ id: z.number().optional(), full_name: z.string().optional() }).nullish(),
});
const payloadSchema = z.object({
  pull_request: z
    .object({ number: z.number(), head: side, base: side, labels: z.array(z.object({ name: z.string() })).default([]) })
    .optional(),
  merge_group: z.object({ base_ref: z.string(), base_sha: z.string(), head_ref: z.string().optional() }).optional(),
  repository: z.object({ default_branch: z.string().optional() }).optional(),
  before: z.string().optional(),
});

const branchOf = (ref?: string): string | undefined => /^refs\/heads\/(.+)/s.exec(ref ?? '')?.[1];

export function readEvent(): Event {
  const { eventName: name, sha, ref, actor } = context;
  const payload = payloadSchema.safeParse(context.payload).data;
  if (!payload)
    throw new LongpoleError(`The ${name} event's payload is not what GitHub sends. Check GITHUB_EVENT_PATH.`);
  const fallback = payload.repository?.default_branch ?? 'main';
  const event: Omit<Event, 'branch'> = {
    name,
    commits: [sha],
    defaultBranch: fallback,
    records: false,
    isOutsider: actor === 'dependabot[bot]',
  };

  if (payload.pull_request) {
    const { number, head, base, labels } = payload.pull_request;
    const headSha = head.sha ?? sha;
    const isFork = head.repo?.id !== base.repo?.id || head.repo?.full_name !== base.repo?.full_name;
    return {
      ...event,
      // A workflow may deploy the head or the merge commit. On pull_request_target the latter is the base.
      commits: name === 'pull_request_target' ? [headSha] : [headSha, sha],
      branch: base.ref ?? fallback,
      baseSha: base.sha,
      pull: { number, headSha, labels: labels.map((label) => label.name) },
      isOutsider: event.isOutsider || isFork,
    };
  }
  if (payload.merge_group) {
    const { base_ref, base_sha, head_ref = '' } = payload.merge_group;
    const queuedPullNumber = Number(/\/pr-(\d+)-\w+$/.exec(head_ref)?.[1]) || undefined;
    return {
      ...event,
      queuedPullNumber,
      branch: branchOf(base_ref) ?? base_ref,
      range: `${base_sha}...${sha}`,
      baseSha: base_sha,
    };
  }
  const branch = RECORDING_EVENTS.includes(name) ? branchOf(ref) : undefined;
  // The first push of a branch comes after a commit id of zeros.
  const range = name === 'push' && /[^0]/.test(payload.before ?? '') ? `${payload.before}...${sha}` : undefined;
  return {
    ...event,
    branch: branch ?? fallback,
    records: branch !== undefined,
    range,
    baseSha: range && payload.before,
  };
}
