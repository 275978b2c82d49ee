import { posix } from 'node:path';
import { greatest } from 'd3-array';
import { glob } from 'tinyglobby';
import { type DbtCommand, type DbtNode, type DbtPaths, type DbtSide, type DbtVerb, isTest } from '../../model/dbt.js';
import { type CommandLine, isSelectionKnown, UNKNOWN, within } from './command-lines.js';
import { dbtSettingIn } from './environment.js';
import type { DbtParser, DbtQuestion, Parsed } from './parser.js';
import { pathsOfProject, readProjectFiles } from './project-files.js';
import { selectedBy } from './selection.js';

const IGNORED = ['**/{node_modules,site-packages,target,dbt_packages,dbt_modules,integration_tests,.git}'];

/** The dbt projects in the copy of one commit. */
export class DbtCopy {
  private readonly folders = new Map<string, Promise<string[]>>();
  private readonly paths = new Map<string, Promise<DbtPaths>>();
  private readonly settings = new Map<string, ReturnType<typeof readProjectFiles>>();

  constructor(
    readonly root: string,
    private readonly parser: DbtParser,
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

  pathsOf(folder: string): Promise<DbtPaths> {
    if (!this.paths.has(folder)) this.paths.set(folder, pathsOfProject(this.root, folder));
    return this.paths.get(folder)!;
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

  /** As a command would have dbt read it. */
  async parse(folder: string, line?: CommandLine): Promise<Parsed> {
    return this.parser.parse(await this.questionOf(folder, line));
  }

  /** Undefined if only a run can tell what a command selects. It fails if the project does not parse. */
  async graphOf(
    folder: string,
    lines: readonly CommandLine[],
    otherWords: readonly string[],
    usualLine = lines[0],
  ): Promise<DbtSide | undefined> {
    const { profiles, profile, target } = await this.questionOf(folder, usualLine);
    const { nodes, sources, macros: projectMacros, lostRefs } = (await this.parse(folder, usualLine)).manifest();
    const key = JSON.stringify([folder, profiles, profile, target]);
    if (!this.settings.has(key)) {
      const properties = [...sources.values()].flatMap(({ files }) => files.filter((file) => /\.ya?ml$/.test(file)));
      this.settings.set(key, readProjectFiles(this.root, folder, profiles, { profile, target }, properties));
    }
    const { threads, settings, macros, indirect = 'eager' } = await this.settings.get(key)!;

    const commands: DbtCommand[] = [];
    for (const line of lines) {
      const { verb, flags, env } = line;
      const manifest = (await this.parse(folder, line)).manifest();
      const ownIndirect = flags.get('indirect-selection')?.[0] ?? dbtSettingIn(env, 'INDIRECT_SELECTION');
      const ids = isSelectionKnown(line) ? selectedBy(flags, manifest, ownIndirect ?? indirect) : undefined;
      if (!ids) return undefined;
      const selected = [...manifest.nodes.values()].filter(
        (node) => node.kind === 'hook' || (ids.has(node.id) && runs(verb, node)),
      );
      const given = flags.get('threads')?.[0];
      commands.push({
        verb,
        selected: new Set(selected.map(({ id }) => id)),
        threads: given === undefined ? threads : Number(given) || undefined,
        hasOwnThreads: Number(given) > 0,
      });
    }
    return { nodes, sources, commands, settings, macros: new Map([...projectMacros, ...macros]), otherWords, lostRefs };
  }

  private async questionOf(folder: string, line: CommandLine | undefined): Promise<DbtQuestion> {
    const known = (value: string | undefined): string | undefined => (value?.includes(UNKNOWN) ? undefined : value);
    const vars = line?.flags.get('vars')?.[0];
    return {
      root: this.root,
      folder,
      profiles: await this.profilesFor(folder, line),
      profile: known(line?.flags.get('profile')?.[0]),
      target: known(line?.flags.get('target')?.[0] ?? dbtSettingIn(line?.env, 'TARGET')),
      // Most variables that a task passes are dates.
      vars: vars?.startsWith(UNKNOWN) ? undefined : vars?.replace(/stand_in_\w*/g, '2000-01-01'),
      env: line?.env,
    };
  }
}

function runs(verb: DbtVerb, node: DbtNode): boolean {
  if (verb === 'build') return node.kind !== 'source';
  return verb === 'test' ? isTest(node) : node.kind === (verb === 'run' ? 'model' : verb);
}

/** A task names a folder as production mounts it, so the one whose path ends most alike is meant. */
export function nearest(path: string, folders: readonly string[]): string | undefined {
  const segments = posix.normalize(path).split('/').filter(Boolean).reverse();
  const likeness = (folder: string): number => {
    const folderParts = folder.split('/').reverse();
    const alike = folderParts.findIndex((segment, index) => segment !== segments[index]);
    return alike < 0 ? folderParts.length + 0.5 : alike;
  };
  const best = greatest(folders, likeness);
  const isClear =
    best !== undefined &&
    likeness(best) > 0 &&
    folders.filter((candidate) => likeness(candidate) === likeness(best)).length === 1;
  return isClear ? best : undefined;
}
