import type { RestEndpointMethodTypes } from '@octokit/rest';
import { cumsum } from 'd3-array';
import { LongpoleError, StatusError } from '../model/errors.js';
import { isDenied, refusal, statusOf, type GitHub } from './client.js';
import { download } from './download.js';
import { RECORDING_EVENTS } from './event.js';
import { artifactName } from './upload.js';

export type Artifact = RestEndpointMethodTypes['actions']['getArtifact']['response']['data'];

export interface Found<File> {
  /** Newest first. */
  files: File[];
  /** A newer artifact has expired or vanished. */
  lostNewer: boolean;
}

/** Pushes that overlap each upload what the other lacks, so all artifacts this close to the newest count. */
const OVERLAP_MS = 10 * 60_000;
const MOST_READ = 8;
const MOST_TRIED = 12;
const MOST_PAGES = 10;
/** The older artifacts serve only if the newest is corrupt. With a week of pages, this keeps 300 DAGs under 200 MB. */
const KEPT_BYTES = 100e6;
/** GitHub asks for a second between two writes. */
const MOST_DELETED = 30;

const createdMs = ({ created_at }: Artifact): number => Date.parse(created_at ?? '') || 0;

/** The baseline artifacts of one branch. */
export class Artifacts<File> {
  readonly name: string;
  /** A re-run keeps a copy under this name while it replaces its artifact. */
  readonly spareName: string;
  /** Null for an artifact that is not to be trusted, undefined for one that is gone. */
  private readonly opened = new Map<number, File | null | undefined>();
  private listed: Artifact[] = [];

  constructor(
    private readonly github: GitHub,
    private readonly branch: string,
    key: string | undefined,
    private readonly parse: (text: string, name: string) => File,
  ) {
    this.name = artifactName('longpole-baseline', key, branch);
    this.spareName = artifactName('longpole-spare', key, branch);
  }

  /** With `skipsUnreadable`, an artifact that GitHub fails to send counts as vanished, and no spare is looked for. */
  find(skipsUnreadable = false): Promise<Found<File>> {
    return this.read(skipsUnreadable).catch(refusal('read the baseline artifact', 'actions: read'));
  }

  /**
   * Deletes the oldest artifacts once they take too much room. An artifact's life is fixed when it is uploaded, and it is
   * the newest then, so only deleting can shorten it. Call `find` first: none that it read is deleted, nor the one before.
   */
  async makeRoom(): Promise<void> {
    const { api, repo } = this.github;
    const living = this.listed.filter(({ expired }) => !expired);
    const lastKept = living.findLastIndex(({ id }) => this.opened.get(id)) + 1;
    if (lastKept === 0) return;
    const totals = cumsum(living, ({ size_in_bytes }) => size_in_bytes);
    const surplus = living.filter((_, index) => index > lastKept && totals[index]! > KEPT_BYTES);
    const megabytes = Math.round(totals.at(-1)! / 1e6);
    for (const { id } of surplus.slice(-MOST_DELETED)) {
      await api.actions.deleteArtifact({ ...repo, artifact_id: id }).catch((error: unknown) => {
        // Another job may have been quicker.
        if (statusOf(error) !== 404)
          refusal(
            `delete its older artifacts, which take ${megabytes} MB of the storage quota`,
            'actions: write',
          )(error);
      });
    }
  }

  private async read(skipsUnreadable: boolean): Promise<Found<File>> {
    const found: Found<File> = { files: [], lostNewer: false };
    const listed = [...(await this.list(this.name)), ...(skipsUnreadable ? [] : await this.list(this.spareName))];
    listed.sort((a, b) => createdMs(b) - createdMs(a) || b.id - a.id);
    this.listed = listed;
    let oldestMs = -Infinity;
    let maySkip = skipsUnreadable;
    for (const [index, artifact] of listed.entries()) {
      // An upload replaces this run's own artifact, so that one is always read.
      const isOwn = artifact.workflow_run?.id === this.github.runId;
      if (!isOwn && (createdMs(artifact) < oldestMs || found.files.length >= MOST_READ || index >= MOST_TRIED))
        continue;
      try {
        if (!this.opened.has(artifact.id)) this.opened.set(artifact.id, await this.open(artifact, skipsUnreadable));
      } catch (error) {
        // Each failure has taken all its retries, so only the first is passed over.
        if (!maySkip || error instanceof LongpoleError || isDenied(error)) throw error;
        maySkip = false;
      }
      const file = this.opened.get(artifact.id);
      if (file === undefined) found.lostNewer ||= found.files.length === 0;
      else if (file !== null) {
        found.files.push(file);
        oldestMs = Math.max(oldestMs, createdMs(artifact) - OVERLAP_MS);
      }
    }
    return found;
  }

  /** A fork's pull request can upload an artifact of any name, from a branch of any name. */
  private async list(wanted: string): Promise<Artifact[]> {
    const { api, repo } = this.github;
    const all: Artifact[] = [];
    const isOurs = ({ name, workflow_run: run }: Artifact): boolean =>
      name === wanted &&
      run?.head_branch === this.branch &&
      run.head_repository_id !== undefined &&
      run.head_repository_id === run.repository_id;
    for (let page = 1; page <= MOST_PAGES; page++) {
      const { data } = await api.actions.listArtifactsForRepo({ ...repo, name: wanted, per_page: 100, page });
      all.push(...data.artifacts);
      // GitHub promises no order, so later pages are spared only where the list is seen to be newest first.
      const isNewestFirst = all.every((artifact, index) => artifact.id <= (all[index - 1] ?? artifact).id);
      if (
        data.artifacts.length === 0 ||
        all.length >= data.total_count ||
        (isNewestFirst && all.filter(isOurs).length >= MOST_TRIED)
      )
        break;
    }
    return all.filter(isOurs);
  }

  private async open(artifact: Artifact, mayHaveVanished: boolean): Promise<File | null | undefined> {
    const { api, repo } = this.github;
    if (artifact.expired) return undefined;
    try {
      const { data: run } = await api.actions.getWorkflowRun({ ...repo, run_id: artifact.workflow_run!.id! });
      if (!RECORDING_EVENTS.includes(run.event)) return null;
      return this.parse(await download(this.github, artifact), `artifact ${artifact.name} (id ${artifact.id})`);
    } catch (error) {
      if (statusOf(error) !== 404 && statusOf(error) !== 410) throw error;
      if (mayHaveVanished || statusOf(error) === 410) return undefined;
      throw new StatusError(
        `GitHub lists the artifact ${artifact.name} (id ${artifact.id}), and then does not find it (404). Run the job again. If that does not help, delete the artifact.`,
        404,
      );
    }
  }
}
