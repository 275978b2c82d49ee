import { refusal, type GitHub } from './client.js';

export function labelAmong(labels: readonly string[], wanted: string): string | undefined {
  return labels.find((name) => name.toLowerCase() === wanted.toLowerCase());
}

/** Whether an issue or a pull request, which has `labels`, has the wanted one, and not from a bot. */
export async function hasPersonsLabel(
  { api, repo }: GitHub,
  number: number,
  labels: readonly string[],
  wanted: string,
): Promise<boolean> {
  const name = labelAmong(labels, wanted);
  if (name === undefined) return false;
  const events = await api
    .paginate(api.issues.listEvents, { ...repo, issue_number: number, per_page: 100 })
    .catch(refusal(`see who labelled #${number}`, 'issues: write'));
  const labelling = events.findLast(
    (entry) => entry.event === 'labeled' && 'label' in entry && entry.label.name === name,
  );
  return labelling?.actor.type !== 'Bot';
}
