import { createHash } from 'node:crypto';
import { strFromU8, strToU8, unzipSync, zipSync } from 'fflate';
import { expect, onTestFinished } from 'vitest';
import * as reply from './github-replies.js';
import { parseBaseline } from '../../src/store/format.js';
import { faultsOfRequest, wholeReply } from './openapi.js';
import { serve, type Answer, type Received, type Server } from './server.js';

export const JOB_TOKEN = 'ghs_job0token';
export const PERSONAL_TOKEN = 'ghp_personal0token';
export const PULL = 7;

const refuse = (status: number, message: string): Answer => ({ status, body: reply.problem(message) });
const FORBIDDEN = refuse(403, 'Resource not accessible by integration');

/** A stand-in for GitHub's REST API and its artifact service, with one repository, one open pull request, and any merged ones. */
export class GitHub {
  readonly comments: any[] = [];
  /** Every text that a comment has had. */
  readonly written: string[] = [];
  readonly artifacts: { meta: any; zip: Buffer }[] = [];
  /** Kept apart from the baselines in `artifacts`. */
  readonly timelines: { meta: any; zip: Buffer }[] = [];
  readonly runs = new Map<number, reply.Run>();
  headSha = 'a1b2c3d'.padEnd(40, '0');
  labels: string[] = [];
  files: string[] = [];
  /** The labels of the pull requests that stand ahead in the merge queue, by their numbers. */
  readonly queued = new Map<number, string[]>();
  /** The commits that lead to each ref, newest first. */
  readonly histories = new Map<string, string[]>();
  /** The branch's commits, newest first, with the pull request that merged each. */
  readonly merges: reply.Merge[] = [];
  /** The labels of those pull requests. */
  readonly mergedLabels = new Map<number, string[]>();
  readonly issues: any[] = [];
  /** Who gave issues and merged pull requests their labels. */
  labeller = 'maintainer';
  isMerged = false;
  may = { writeComments: true, readActions: true, writeActions: true, useIssues: true };
  hasIssues = true;
  isQuotaFull = false;
  /** The pull requests and issues whose conversations are locked. */
  readonly locked = new Set<number>();
  /** Where a request or a reply broke GitHub's OpenAPI description. A test fails if there is any. */
  readonly faults: string[] = [];
  server!: Server;
  private lastId = 100;
  private readonly threads = new Map<number, number>();
  private readonly uploads = new Map<string, { blocks: Buffer[]; expiry?: string }>();

  /** Lives until the test ends. */
  static async start() {
    const github = await new GitHub().listen();
    onTestFinished(github.server.close);
    onTestFinished(() => expect([...new Set(github.faults)]).toEqual([]));
    return github;
  }

  async listen() {
    this.server = await serve((request) =>
      /^\/(twirp|blob)\//.test(request.path) ? this.results(request) : this.checked(request),
    );
    return this;
  }

  newRun(event: string, branch: string, repositoryId = reply.REPOSITORY_ID) {
    const run = { id: ++this.lastId, event, branch, repositoryId };
    this.runs.set(run.id, run);
    return run;
  }

  addComment(login: string, body: string, pull = PULL) {
    this.comments.push(reply.comment(++this.lastId, login, body));
    this.threads.set(this.lastId, pull);
    return this.comments.at(-1);
  }

  closeIssue(login: string, reason: 'completed' | 'not_planned') {
    Object.assign(this.issues[0], { state: 'closed', state_reason: reason, closed_by: reply.user(login) });
  }

  commentsOn(pull: number) {
    return this.comments.filter(({ id }) => this.threads.get(id) === pull);
  }

  addArtifact(name: string, run: reply.Run, content: string | Buffer) {
    const zip = typeof content === 'string' ? Buffer.from(zipSync({ 'baseline.json': strToU8(content) })) : content;
    const meta = reply.artifact(
      ++this.lastId,
      name,
      run,
      zip.length,
      `sha256:${createHash('sha256').update(zip).digest('hex')}`,
    );
    this.shelfFor(name).push({ meta, zip });
    return meta;
  }

  baselineText(index = -1) {
    return strFromU8(unzipSync(this.artifacts.at(index)!.zip)['baseline.json']!);
  }

  /** The run ids in an artifact, by key. */
  stored(index = -1): Record<string, string[]> {
    const baseline = parseBaseline(this.baselineText(index), 'stored');
    return Object.fromEntries(
      baseline.keys().map((key) => [key, baseline.factsOf(key).profiles.map(({ runId }) => runId)]),
    );
  }

  private shelfFor(name = '') {
    return name.startsWith('longpole-timeline') ? this.timelines : this.artifacts;
  }

  private checked(request: Received): Answer {
    const { answer, faults } = wholeReply(request, this.rest(request));
    this.faults.push(...faultsOfRequest(request), ...faults);
    return answer;
  }

  private updateIssue(issue: any, login: string, { labels, state, ...rest }: any) {
    if (state === 'closed' && issue.state === 'open') this.closeIssue(login, 'completed');
    if (state === 'open' && issue.state === 'closed') Object.assign(issue, { state, state_reason: 'reopened' });
    return Object.assign(issue, rest, labels && { labels: labels.map((name: string) => ({ name })) });
  }

  private rest({ method, url, json, headers }: Received): Answer {
    const token = headers.authorization?.split(' ')[1];
    if (token !== JOB_TOKEN && token !== PERSONAL_TOKEN) return refuse(401, 'Bad credentials');
    const login = token === JOB_TOKEN ? 'github-actions[bot]' : 'release-robot';
    const id = Number(/\/(\d+)(\/|$)/.exec(url.pathname)?.[1]);
    const path = url.pathname.replace('/repos/acme/pipelines', '').replace(/\/(\d+|[\da-f.]{40,})(?=\/|$)/, '/:id');
    const [size, page] = [Number(url.searchParams.get('per_page') ?? 30), Number(url.searchParams.get('page') ?? 1)];
    const paged = (rows: any[]): Answer => {
      const next = `<http://${headers.host}${url.pathname}?per_page=${size}&page=${page + 1}>; rel="next"`;
      return {
        body: rows.slice((page - 1) * size, page * size),
        headers: rows.length > page * size ? { link: next } : {},
      };
    };
    const issue = this.issues.find(({ number }) => number === id);
    const isOfIssues = path === '/issues' || issue !== undefined;
    const mayWrite = path.startsWith('/actions') ? this.may.writeActions : isOfIssues || this.may.writeComments;
    const mayRead = path.startsWith('/actions') ? this.may.readActions : !isOfIssues || this.may.useIssues;
    if (!mayRead || (method !== 'GET' && !mayWrite)) return FORBIDDEN;
    const merge = this.merges.find(({ sha }) => url.pathname.includes(sha));
    if (json?.body?.length > 65_536) return refuse(422, 'Body is too long');
    if (json?.body) this.written.push(json.body);

    switch (`${method} ${path}`) {
      case 'GET /user':
        return token === JOB_TOKEN ? FORBIDDEN : { body: reply.user(login) };
      case 'GET /issues/:id/comments':
        return paged(this.commentsOn(id));
      case 'GET /issues/comments':
        return paged(this.comments.toReversed());
      case 'GET /issues/:id/events': {
        const labels = issue?.labels.map(({ name }: any) => name) ?? this.mergedLabels.get(id) ?? [];
        return paged(labels.map((name: string) => reply.labelling(name, this.labeller)));
      }
      case 'POST /issues/:id/comments':
        if (this.locked.has(id)) return refuse(403, 'Unable to create comment because issue is locked.');
        return { status: 201, body: this.addComment(login, json.body, id) };
      case 'PATCH /issues/comments/:id': {
        const comment = this.comments.find((other) => other.id === id);
        return comment ? { body: Object.assign(comment, { body: json.body }) } : refuse(404, 'Not Found');
      }
      case 'DELETE /issues/comments/:id':
        this.comments.splice(
          this.comments.findIndex((other) => other.id === id),
          1,
        );
        return { status: 204 };
      case 'GET /issues': {
        const creator = url.searchParams.get('creator');
        const own = this.issues.filter(({ user }) => user.login === (creator ?? user.login));
        return paged(own.map((each) => ({ ...each, closed_by: undefined })));
      }
      case 'GET /issues/:id':
        return { body: issue };
      case 'POST /issues':
        if (!this.hasIssues) return refuse(410, 'Issues are disabled for this repo');
        this.issues.unshift(reply.issue(++this.lastId, login, json.title, json.body));
        return { status: 201, body: this.issues[0] };
      case 'PATCH /issues/:id':
        return { body: this.updateIssue(issue, login, json) };
      case 'GET /commits/:id':
        return merge ? { body: reply.commit(merge) } : refuse(404, 'Not Found');
      case 'GET /pulls/:id':
        return { body: reply.pull(id, this.headSha, this.queued.get(id) ?? this.mergedLabels.get(id) ?? this.labels) };
      case 'GET /pulls/:id/files':
        return paged(reply.files(this.files));
      case 'GET /commits/:id/pulls':
        if (merge) return { body: merge.pull ? reply.mergedPulls(merge.pull, []) : [] };
        return { body: this.isMerged ? reply.mergedPulls(PULL, this.labels) : [] };
      case 'GET /commits': {
        if (this.merges.length > 0) return paged(this.merges.map(reply.commit));
        const history = this.histories.get(url.searchParams.get('sha')!);
        return history ? paged(reply.commits(history)) : refuse(404, 'Not Found');
      }
      case 'GET /compare/:id':
        return { body: reply.comparison(this.files) };
      case `GET /compare/main...${'c'.repeat(40)}`:
        return {
          body: reply.comparison(
            [],
            [...this.queued.keys(), PULL].map((number) => `A change (#${number})\n\nWhy`),
          ),
        };
      case 'GET /actions/artifacts': {
        const named = this.artifacts
          .map(({ meta }) => meta)
          .filter(({ name }) => name === url.searchParams.get('name'));
        return { body: reply.artifactList(paged(named.reverse()).body, named.length) };
      }
      case 'DELETE /actions/artifacts/:id': {
        const index = this.artifacts.findIndex(({ meta }) => meta.id === id);
        if (index < 0) return refuse(404, 'Not Found');
        this.artifacts.splice(index, 1);
        return { status: 204 };
      }
      case 'GET /actions/runs/:id':
        return this.runs.has(id) ? { body: reply.workflowRun(this.runs.get(id)!) } : refuse(404, 'Not Found');
      case 'GET /actions/artifacts/:id/zip': {
        const meta = this.artifacts.find((artifact) => artifact.meta.id === id)?.meta;
        if (!meta || meta.expired) return refuse(meta ? 410 : 404, 'Artifact has expired');
        return { status: 302, headers: { location: `${this.server.url}/blob/${id}` } };
      }
      default:
        return refuse(404, 'Not Found');
    }
  }

  /** The service that @actions/artifact talks to, and its blob store. */
  private results({ method, url, json, bytes }: Received): Answer {
    const last = url.pathname.split('/').at(-1)!;
    if (method === 'GET')
      return {
        headers: { 'content-type': 'application/zip' },
        body: this.artifacts.find(({ meta }) => meta.id === Number(last))!.zip,
      };
    if (method === 'PUT') {
      if (url.searchParams.get('comp') !== 'blocklist') this.uploads.get(last)!.blocks.push(bytes);
      return { status: 201 };
    }
    const run = this.runs.get(Number(json.workflow_run_backend_id))!;
    const name = json.name ?? json.name_filter;
    const key = Buffer.from(`${run.id} ${name}`).toString('hex');
    const shelf = this.shelfFor(name);
    const own = shelf.filter(({ meta }) => meta.workflow_run?.id === run.id && meta.name === name);
    if (last === 'CreateArtifact') {
      if (this.isQuotaFull)
        return { status: 403, body: { code: 'permission_denied', msg: 'insufficient usage to create artifact' } };
      if (own.length > 0)
        return {
          status: 409,
          body: { code: 'already_exists', msg: 'an artifact with this name already exists on the workflow run' },
        };
      this.uploads.set(key, { blocks: [], expiry: json.expires_at });
      return { body: { ok: true, signed_upload_url: `${this.server.url}/blob/uploads/${key}?sig=signed` } };
    }
    if (last === 'FinalizeArtifact') {
      const { blocks, expiry } = this.uploads.get(key)!;
      const meta = this.addArtifact(name, run, Buffer.concat(blocks));
      meta.expires_at = expiry ?? meta.expires_at;
      return { body: { ok: true, artifact_id: `${meta.id}` } };
    }
    if (last === 'ListArtifacts') {
      const ids = { workflow_run_backend_id: `${run.id}`, workflow_job_run_backend_id: 'job' };
      return { body: { artifacts: own.map(({ meta }) => ({ ...ids, database_id: `${meta.id}`, name, size: '1' })) } };
    }
    shelf.splice(shelf.indexOf(own[0]!), 1);
    return { body: { ok: true, artifact_id: `${own[0]!.meta.id}` } };
  }
}
