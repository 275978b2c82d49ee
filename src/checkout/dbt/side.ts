import { mkdtemp, readFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { greatest } from 'd3-array';
import { glob } from 'tinyglobby';
import { type DbtCommand, type DbtNode, type DbtSide, type DbtVerb, isTest } from '../../model/dbt.js';
import { type CommandLine, listingArgumentsOf, within } from './command-lines.js';
import { dbtSettingIn } from './environment.js';
import { type Manifest, manifestOf } from './manifest.js';
import { DbtError, type DbtOrder, runDbt } from './program.js';
import { readProjectFiles } from './project-files.js';

const IGNORED = ['**/{node_modules,site-packages,target,dbt_packages,dbt_modules,integration_tests,.git}'];

/** The dbt projects in the copy of one commit. Each is parsed once, however many tasks run it. */
export class DbtCopy {
  private readonly folders = new Map<string, Promise<string[]>>();
  private readonly parses = new Map<
    string,
    { output: string; manifest?: Manifest; listings: Map<string, Set<string> | DbtError> }
  >();

  constructor(
    readonly root: string,
    private readonly scratch: string,
    private readonly order: DbtOrder,
  ) {}

  /** The folders that hold a file of this name, from the root. */
  foldersWith(name: string): Promise<string[]> {
    const options = { cwd: this.root, ignore: IGNORED, followSymbolicLinks: false, dot: true };
    const folders =
      this.folders.get(name) ??
      glob(`**/${name}`, options).then((paths) => paths.map((path) => posix.dirname(path)).sort());
    this.folders.set(name, folders);
    return folders;
  }

  /** The folders outside a project that hold some of its macros, models or packages. */
  async outsideFoldersOf(folder: string): Promise<string[]> {
    const names = ['dbt_project.yml', 'packages.yml', 'dependencies.yml'];
    const texts = await Promise.all(
      names.map((name) => readFile(join(this.root, folder, name), 'utf8').catch(() => '')),
    );
    return (texts.join('\n').match(/\.\.\/[\w./-]+/g) ?? []).map((path) => posix.join(folder, path));
  }

  /** The folder of a project's profiles.yml. Undefined leaves it to dbt. */
  async profilesFor(folder: string, line?: CommandLine): Promise<string | undefined> {
    const all = await this.foldersWith('profiles.yml');
    const named = line?.flags.get('profiles-dir')?.[0] ?? dbtSettingIn(line?.env, 'PROFILES_DIR');
    const found = named === undefined ? undefined : (nearest(named, all) ?? nearest(within(folder, named), all));
    if (found !== undefined || dbtSettingIn(process.env, 'PROFILES_DIR')) return found;
    const inside = all.filter((path) => folder === '.' || path.startsWith(`${folder}/`));
    return all.includes(folder) ? folder : (inside[0] ?? (all.length === 1 ? all[0] : undefined));
  }

  /** Each line's selection must be known. */
  async graphOf(folder: string, lines: readonly CommandLine[], otherWords: readonly string[]): Promise<DbtSide> {
    const [first] = lines;
    const profiles = await this.profilesFor(folder, first);
    const chosen = {
      profile: first?.flags.get('profile')?.[0],
      target: first?.flags.get('target')?.[0] ?? dbtSettingIn(first?.env, 'TARGET'),
    };
    const commands: DbtCommand[] = [];
    const manifests: Manifest[] = [];
    for (const line of lines) {
      const { manifest, listed } = await this.list(folder, profiles, line);
      const selected = [...manifest.nodes.values()].filter(
        (node) => node.kind === 'hook' || (listed.has(node.id) && runs(line.verb, node)),
      );
      commands.push({ verb: line.verb, selected: new Set(selected.map(({ id }) => id)) });
      manifests.push(manifest);
    }
    const { nodes, sources, macros: own } = manifests[0]!;
    const properties = [...sources.values()].flatMap(({ files }) => files.filter((file) => /\.ya?ml$/.test(file)));
    const { threads, settings, macros } = await readProjectFiles(this.root, folder, profiles, chosen, properties);
    for (const [index, command] of commands.entries()) {
      const given = lines[index]?.flags.get('threads')?.[0];
      command.threads = given === undefined ? threads : Number(given) || undefined;
      command.hasOwnThreads = Number(given) > 0;
    }
    return { nodes, sources, commands, settings, macros: new Map([...own, ...macros]), otherWords };
  }

  private async list(
    folder: string,
    profiles: string | undefined,
    line: CommandLine,
  ): Promise<{ manifest: Manifest; listed: Set<string> }> {
    const args = listingArgumentsOf(line) ?? [];
    const parsing = args.filter((_, index) => /^--(vars|target|profile)$/.test(args[index - 1] ?? ''));
    const key = JSON.stringify([folder, profiles, parsing]);
    const parse = this.parses.get(key) ?? {
      output: await mkdtemp(join(this.scratch, 'dbt-')),
      manifest: undefined,
      listings: new Map<string, Set<string> | DbtError>(),
    };
    this.parses.set(key, parse);

    // A project that does not parse is not tried again with another selection.
    let listed = parse.listings.get(String(args)) ?? (parse.manifest ? undefined : [...parse.listings.values()][0]);
    try {
      const place = {
        project: join(this.root, folder),
        profiles: profiles && join(this.root, profiles),
        output: parse.output,
        env: line.env,
      };
      listed ??= idsIn(
        await runDbt(this.order, place, ['ls', '--output', 'json', '--output-keys', 'unique_id', ...args]),
      );
      if (!(listed instanceof DbtError)) parse.manifest ??= await readManifest(parse.output, folder);
    } catch (error) {
      if (!(error instanceof DbtError)) throw error;
      listed = error;
    }
    parse.listings.set(String(args), listed);
    if (listed instanceof DbtError) throw listed;
    return { manifest: parse.manifest!, listed };
  }
}

async function readManifest(output: string, folder: string): Promise<Manifest> {
  try {
    return manifestOf(JSON.parse(await readFile(join(output, 'manifest.json'), 'utf8')), folder);
  } catch {
    throw new DbtError('manifest');
  }
}

function idsIn(listing: string): Set<string> {
  return new Set(
    [...listing.matchAll(/"unique_id": ?("(?:[^"\\]|\\.)*")/g)].map(([, id = '""']) => JSON.parse(id) as string),
  );
}

function runs(verb: DbtVerb, node: DbtNode): boolean {
  if (verb === 'build') return node.kind !== 'source';
  return verb === 'test' ? isTest(node) : node.kind === (verb === 'run' ? 'model' : verb);
}

/** A task names a folder as production mounts it, so the one whose path ends most alike is meant. */
export function nearest(path: string, folders: readonly string[]): string | undefined {
  const segments = posix.normalize(path).split('/').filter(Boolean).reverse();
  const likeness = (folder: string): number => {
    const own = folder.split('/').reverse();
    const alike = own.findIndex((segment, index) => segment !== segments[index]);
    return alike < 0 ? own.length + 0.5 : alike;
  };
  const best = greatest(folders, likeness);
  const isClear =
    best !== undefined &&
    likeness(best) > 0 &&
    folders.filter((candidate) => likeness(candidate) === likeness(best)).length === 1;
  return isClear ? best : undefined;
}
