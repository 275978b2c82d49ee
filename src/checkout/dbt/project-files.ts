import { readFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { glob } from 'tinyglobby';
import { parseDocument } from 'yaml';
import * as z from 'zod';
import type { DbtPaths, DbtSide } from '../../model/dbt.js';

// What dbt_project.yml and profiles.yml say that a manifest does not.

const mapping = z.record(z.string(), z.unknown()).catch({});
/** A manifest has what these do to each node. */
const IN_MANIFEST =
  /^(models|seeds|snapshots|sources|(data_|unit_)?tests|on-run-.*|vars|version|.*-paths|clean-targets)$/;

interface ProjectFiles extends Pick<DbtSide, 'settings' | 'macros'> {
  /** Those of the target, if both are plain to see. */
  threads?: number;
  /** The project's own `indirect_selection`. */
  indirect?: string;
}

export interface ProjectDefaults {
  profile: string;
  targets: ReadonlyMap<string, unknown>;
}

const USUAL_PATHS = {
  'model-paths': 'models',
  'seed-paths': 'seeds',
  'snapshot-paths': 'snapshots',
  'test-paths': 'tests',
  'macro-paths': 'macros',
  'analysis-paths': 'analyses',
  'function-paths': 'functions',
};
const SETTINGS_FILES = ['dbt_project.yml', 'selectors.yml', 'profiles.yml', 'vars.yml', '.dbtignore'];
const PACKAGE_FILES = ['packages.yml', 'dependencies.yml', 'package-lock.yml'];

/** What dbt reads of a repository. Paths are from `root`, and a folder ends in a slash. */
export async function pathsOfProject(root: string, folder: string): Promise<DbtPaths & { installed: string }> {
  const project = await mappingIn(join(root, folder, 'dbt_project.yml'));
  const folderAt = (path: string): string => posix.join(folder, path.includes('{{') ? '.' : path, '/');
  const listed = (key: string): string[] | undefined => z.array(z.string()).safeParse(project[key]).data;
  const settingsFiles = SETTINGS_FILES.map((name) => posix.join(folder, name));
  for (const [key, usual] of Object.entries(USUAL_PATHS)) {
    // Beside a project at the root, a folder of that name may be pytest's.
    const found = await glob('**/*.{py,sql}', { cwd: join(root, folder, usual) });
    const isOthers = key !== 'model-paths' && found.length > 0 && found.every((path) => path.endsWith('.py'));
    settingsFiles.push(...(listed(key) ?? (isOthers ? [] : [usual])).map(folderAt));
  }
  settingsFiles.push(...(listed('docs-paths') ?? []).map(folderAt));

  const packages = PACKAGE_FILES.map((name) => posix.join(folder, name));
  for (const file of PACKAGE_FILES) {
    const local = z.array(mapping).safeParse((await mappingIn(join(root, folder, file))).packages).data ?? [];
    for (const entry of local) if (typeof entry.local === 'string') packages.push(folderAt(entry.local));
  }
  const installed = z.string().catch('dbt_packages').parse(project['packages-install-path']);
  return { projectPaths: settingsFiles, packages, installed: folderAt(installed) };
}

export async function mappingIn(path: string): Promise<Record<string, unknown>> {
  return mappingOf(await readFile(path, 'utf8').catch(() => ''));
}

function mappingOf(text: string): Record<string, unknown> {
  const document = parseDocument(text, { merge: true, uniqueKeys: false });
  try {
    return mapping.parse(document.toJS({ maxAliasCount: -1 }));
  } catch {
    // An alias has no anchor. dbt itself refuses such a file, and says where.
    return {};
  }
}

/** The profile that dbt takes where none is named, and each profile's own target. `profiles` is the text of profiles.yml. */
export async function defaultsOfProject(root: string, folder: string, profiles: string): Promise<ProjectDefaults> {
  const { profile } = await mappingIn(join(root, folder, 'dbt_project.yml'));
  const targets = Object.entries(mappingOf(profiles)).map(
    ([name, entry]) => [name, mapping.parse(entry).target] as const,
  );
  return { profile: String(profile), targets: new Map(targets) };
}

/** `folder` and `profiles` are from `root`. `chosen` is what the task's command line names, and `properties` are the nodes' YAML files. */
export async function readProjectFiles(
  root: string,
  folder: string,
  profiles: string | undefined,
  chosen: { profile?: string; target?: string },
  properties: readonly string[],
): Promise<ProjectFiles> {
  const file = posix.join(folder, 'dbt_project.yml');
  const project = await mappingIn(join(root, file));
  const settings = new Map([[file, JSON.stringify(Object.entries(project).filter(([key]) => !IN_MANIFEST.test(key)))]]);
  // dbt has resolved these files already, but only as they come out with this job's environment and target.
  for (const path of new Set([file, posix.join(folder, 'selectors.yml'), ...properties])) {
    const text = await readFile(join(root, path), 'utf8').catch(() => '');
    const templates = text.match(/\{[{%].*?[}%]\}/gs)?.filter((template) => /env_var|target\./.test(template)) ?? [];
    settings.set(path, (settings.get(path) ?? '') + templates.join());
  }

  // Variables may stand under the name of their package.
  const scoped = Object.entries(mapping.parse(project.vars)).flatMap(([name, value]) => [
    { id: name, name, value },
    ...Object.entries(mapping.parse(value)).map(([inner, innerValue]) => ({
      id: `${name}.${inner}`,
      name: inner,
      value: innerValue,
    })),
  ]);
  const macros = new Map(
    scoped.map(({ id, name, value }) => [
      `var.${id}`,
      { name: `var:${name}`, files: [file], text: JSON.stringify(value), config: '', calls: [] },
    ]),
  );
  const indirect = z.string().safeParse(mapping.parse(project.flags).indirect_selection).data;
  if (profiles === undefined) return { settings, macros, indirect };

  const profilesFile = posix.join(profiles, 'profiles.yml');
  const profile = mapping.parse((await mappingIn(join(root, profilesFile)))[chosen.profile ?? String(project.profile)]);
  const target = mapping.parse(mapping.parse(profile.outputs)[chosen.target ?? String(profile.target)]);
  const threads = z.coerce.number().int().min(1).safeParse(target.threads).data;
  const isKnown = Object.keys(target).length > 0;
  // A job may set the target for itself, so only one that the command names is sure to be production's.
  const rest = isKnown && chosen.target !== undefined ? target : profile;
  settings.set(
    profilesFile,
    JSON.stringify(rest, function (this: unknown, key, value: unknown) {
      const isPriced = key === 'threads' && threads !== undefined && JSON.stringify(this) === JSON.stringify(target);
      return isPriced ? undefined : value;
    }),
  );
  return { settings, macros, threads, indirect };
}
