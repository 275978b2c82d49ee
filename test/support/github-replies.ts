// Every field that the stand-in sends is held to GitHub's OpenAPI types. test/github/replies.test.ts compiles this file.
import type { components, operations } from '@octokit/openapi-types';

type Some<T> = T extends (infer Item)[] ? Some<Item>[] : T extends object ? { [Key in keyof T]?: Some<T[Key]> } : T;
type Schema<Name extends keyof components['schemas']> = Some<components['schemas'][Name]>;
type Reply<Name extends keyof operations> = operations[Name] extends {
  responses: { 200: { content: { 'application/json': infer Body } } };
}
  ? Some<Body>
  : never;

export const REPOSITORY_ID = 1;

export interface Run {
  id: number;
  event: string;
  branch: string;
  repositoryId: number;
}

export const user = (login: string): Schema<'simple-user'> => ({
  login,
  type: login.endsWith('[bot]') ? 'Bot' : 'User',
});

export const comment = (id: number, login: string, body: string): Schema<'issue-comment'> => ({
  id,
  body,
  user: user(login),
});

export const artifact = (id: number, name: string, run: Run, bytes: number, digest: string): Schema<'artifact'> => ({
  id,
  name,
  digest,
  size_in_bytes: bytes,
  expired: false,
  created_at: new Date().toISOString(),
  workflow_run: {
    id: run.id,
    repository_id: REPOSITORY_ID,
    head_repository_id: run.repositoryId,
    head_branch: run.branch,
  },
});

export const artifactList = (
  artifacts: Schema<'artifact'>[],
  total: number,
): Reply<'actions/list-artifacts-for-repo'> => ({
  artifacts,
  total_count: total,
});

export const workflowRun = (run: Run): Reply<'actions/get-workflow-run'> => ({
  id: run.id,
  event: run.event,
  head_branch: run.branch,
  repository: { id: REPOSITORY_ID },
  head_repository: { id: run.repositoryId },
});

export const pull = (
  number: number,
  sha: string,
  labels: string[],
  headRepositoryId = REPOSITORY_ID,
): Reply<'pulls/get'> => ({
  number,
  state: 'open',
  labels: labels.map((name) => ({ name })),
  head: { sha, ref: 'feature', repo: { id: headRepositoryId } },
  base: { ref: 'main', repo: { id: REPOSITORY_ID } },
});

export const mergedPulls = (
  number: number,
  labels: string[],
): Reply<'repos/list-pull-requests-associated-with-commit'> => [
  {
    number,
    labels: labels.map((name) => ({ name })),
    merged_at: '2026-01-01T00:00:00Z',
    head: { sha: 'f'.repeat(40) },
    base: { ref: 'main' },
  },
];

export const files = (names: string[]): Reply<'pulls/list-files'> =>
  names.map((filename) => ({ filename, status: 'modified' }));

export const commits = (ids: string[]): Reply<'repos/list-commits'> => ids.map((sha) => ({ sha }));

export interface Merge {
  sha: string;
  parent?: string;
  date: string;
  message: string;
  files: string[];
  pull?: number;
}

export const commit = ({ sha, parent, date, message, files: names }: Merge): Reply<'repos/get-commit'> => ({
  sha,
  parents: parent ? [{ sha: parent }] : [],
  commit: { message, committer: { date } },
  files: files(names),
});

export const issue = (number: number, login: string, title: string, body: string): Schema<'issue'> => ({
  number,
  title,
  body,
  state: 'open',
  user: user(login),
});

export const comparison = (names: string[], messages: string[] = []): Reply<'repos/compare-commits'> => ({
  behind_by: 0,
  files: files(names),
  commits: messages.map((message) => ({ sha: 'd'.repeat(40), commit: { message } })),
});

export const problem = (message: string): Schema<'basic-error'> => ({ message });
