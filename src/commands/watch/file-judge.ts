import { relative, resolve } from 'node:path';
import { modelsDescribedIn } from '../../checkout/dbt/properties.js';
import { References } from '../../checkout/references.js';
import { filesDefining } from '../../checkout/sources.js';
import {
  type FileFacts,
  fileOfDag,
  isAside,
  isServedAs,
  type Layout,
  loggedModelsOf,
  touchOfFile,
} from '../../edits/recorded/file-touches.js';
import type { Touch } from '../../edits/recorded/touches.js';
import type { Host } from '../../job/host.js';
import type { Target } from '../../model/inquiry.js';
import type { Ledger } from '../../model/ledger.js';
import { isModelProperties, pathMatcher } from '../../model/paths.js';
import { type Config, settingsFor } from '../../settings/config.js';
import type { Settings } from '../../settings/schema.js';

/** A commit with more files than this is not followed to their users, and so is cleared of less. */
const MOST_FOLLOWED = 50;

/** Tells how changed files bear on a task without loading any DAG. */
export class FileJudge {
  private readonly references: References;
  private readonly facts = new Map<string, Promise<FileFacts>>();
  private readonly ownFiles = new Map<string, ReturnType<FileJudge['findOwnFiles']>>();
  private shared?: Omit<Layout, 'isOwn'>;

  constructor(
    private readonly settings: Settings,
    private readonly host: Host,
    private readonly config: Config,
    private readonly ledger: Ledger,
  ) {
    this.references = new References(host.root);
  }

  async touchesOf(paths: readonly string[], target: Target): Promise<Map<string, Touch>> {
    const layout = {
      ...(this.shared ??= this.layout()),
      isOwn: (await this.ownFilesOf(target.dagId)) ?? (() => false),
    };
    const touches = new Map<string, Touch>();
    for (const path of paths) {
      const isFollowed = paths.length <= MOST_FOLLOWED && !isAside(path, layout.dagsFolder);
      if (isFollowed && !this.facts.has(path)) this.facts.set(path, this.factsOf(path));
      touches.set(
        path,
        touchOfFile((await this.facts.get(path)) ?? { path, described: [] }, target, layout, this.ledger),
      );
    }
    return touches;
  }

  /** Tells a DAG's file and its `paths`. Undefined if neither is known. */
  ownFilesOf(dagId: string): Promise<((path: string) => boolean) | undefined> {
    if (!this.ownFiles.has(dagId)) this.ownFiles.set(dagId, this.findOwnFiles(dagId));
    return this.ownFiles.get(dagId)!;
  }

  private async findOwnFiles(dagId: string): Promise<((path: string) => boolean) | undefined> {
    const { settings, host, config } = this;
    const { paths } = settingsFor(dagId, settings, config);
    const isListed = pathMatcher(paths);
    const file = fileOfDag(dagId, this.ledger);
    if (file) return (path) => isListed(path) || (isServedAs(path, file) && !isAside(path, settings.dagsFolder));
    const found = await filesDefining(host.root, dagId);
    return found.length + paths.length > 0 ? (path) => isListed(path) || found.includes(path) : undefined;
  }

  private async factsOf(path: string): Promise<FileFacts> {
    const described = isModelProperties(path) ? [...(await modelsDescribedIn(this.host.root, path)).keys()] : [];
    return { path, users: await this.references.usersOf(path), described };
  }

  private layout(): Omit<Layout, 'isOwn'> {
    const { settings, host, ledger } = this;
    const fromRoot = (file: string | undefined): string | undefined =>
      file && relative(host.root, resolve(host.workspace, file));
    const dagFiles = [...new Set(ledger.keys.flatMap((key) => fileOfDag(key, ledger) ?? []))];
    const models = new Set(ledger.keys.flatMap((key) => loggedModelsOf(key, null, ledger)));
    return {
      dagsFolder: settings.dagsFolder,
      variablesFile: fromRoot(settings.variablesFile),
      poolsFile: fromRoot(settings.poolsFile),
      isDagFile: (path) => dagFiles.some((file) => isServedAs(path, file)),
      isLogged: (model) => models.has(model),
    };
  }
}
