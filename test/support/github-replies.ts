// The fields that Longpole reads. The stand-in fills in the others that GitHub's OpenAPI description requires.

export const REPOSITORY_ID = 1;

export interface Run {
  id: number;
  event: string;
  branch: string;
  repositoryId: number;
}

export const user = (login: string) => ({
  login,
  type: login.endsWith('[bot]') ? 'Bot' : 'User',
});

export const comment = (id: number, login: string, body: string) => ({
  id,
  body,
  user: user(login),
});

export const artifact = (id: number, name: string, run: Run, bytes: number, digest: string) => ({
  id,
  name,
  digest,
  size_in_bytes: bytes,
  expired: false,
  created_at: new Date().toISOString(),
  expires_at: new Date(Date.now() + 90 * 86_400_000).toISOString(),
  workflow_run: {
    id: run.id,
    repository_id: REPOSITORY_ID,
    head_repository_id: run.repositoryId,
    head_branch: run.branch,
  },
});

export const artifactList = (artifacts: object[], total: number) => ({
  artifacts,
  total_count: total,
});

export const workflowRun = (run: Run) => ({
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
  baseSha?: string,
) => ({
  number,
  state: 'open',
  labels: labels.map((name) => ({ name })),
  head: { sha, ref: 'feature', repo: { id: headRepositoryId } },
  base: { sha: baseSha, ref: 'main', repo: { id: REPOSITORY_ID } },
});

export const mergedPulls = (number: number, labels: string[]) => [
  {
    number,
    labels: labels.map((name) => ({ name })),
    merged_at: '2026-01-01T00:00:00Z',
    head: { sha: 'f'.repeat(40) },
    base: { ref: 'main' },
  },
];

export const files = (names: string[]) => names.map((filename) => ({ filename, status: 'modified' }));

export const commits = (ids: string[]) => ids.map((sha) => ({ sha }));

export interface Merge {
  sha: string;
  parent?: string;
  date: string;
  message: string;
  files: string[];
  pull?: number;
}

export const commit = ({ sha, parent, date, message, files: names }: Merge) => ({
  sha,
  parents: parent ? [{ sha: parent }] : [],
  commit: { message, committer: { date } },
  files: files(names),
});

export const issue = (number: number, login: string, title: string, body: string) => ({
  number,
  title,
  body,
  state: 'open',
  labels: [],
  user: user(login),
});

export const comparison = (names: string[], messages: string[] = []) => ({
  behind_by: 0,
  files: files(names),
  commits: messages.map((message) => ({ sha: 'd'.repeat(40), commit: { message } })),
});

export const problem = (message: string) => ({ message });

export const labelling = (name: string, login: string) => ({
  event: 'labeled',
  actor: user(login),
  label: { name, color: 'ededed' },
});
