import { mkdtemp, readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { parseDocument } from 'yaml';
import * as z from 'zod';
import { dependencyOrder } from '../../model/order.js';
import { hashOf, readCached, versionsOf, writeCached } from './cache.js';
import { dbtSettingIn } from './environment.js';
import { inputsOf, type ProjectInputs } from './inputs.js';
import { type Manifest, manifestOf } from './manifest.js';
import { DbtError, type DbtOrder, environmentOf, runDbt } from './program.js';
import { defaultsOfProject, pathsOfProject, type ProjectDefaults } from './project-files.js';

/** One project in one copy, as a task would have dbt read it. `folder` and `profiles` are from `root`. */
export interface DbtQuestion {
  root: string;
  folder: string;
  profiles?: string;
  profile?: string;
  target?: string;
  vars?: string;
  /** The task's own variables. */
  env?: Readonly<Record<string, string>>;
}

export interface Parsed {
  bytes: Buffer;
  /** Worked out when it is first asked for. */
  manifest(): Manifest;
}

/** A shorter value, such as "prod", is in any manifest. */
const SHORTEST_SECRET = 8;

/** Starts dbt once for all that would give the same manifest, and not at all where an earlier job has. */
export class DbtParser {
  private readonly inputs = new Map<string, Promise<ProjectInputs & ProjectDefaults>>();
  private readonly parses = new Map<string, Promise<Parsed>>();
  private versions?: Promise<string | undefined>;

  constructor(
    private readonly scratch: string,
    readonly order: DbtOrder,
  ) {}

  /** For when the files of the copies may have changed. */
  forgetFiles(): void {
    this.inputs.clear();
  }

  async parse(question: DbtQuestion): Promise<Parsed> {
    const { root, folder, profiles, vars } = question;
    const place = JSON.stringify([root, folder, profiles]);
    if (!this.inputs.has(place)) this.inputs.set(place, this.read(question));
    const inputs = await this.inputs.get(place)!;
    const env = environmentOf(this.order, inputs.variables, question.env);

    const given = z.record(z.string(), z.unknown()).safeParse(parseDocument(vars ?? '{}').toJS()).data;
    const isShaping = (name: string): boolean => inputs.shaping.has(name) || inputs.shaping.has('*');
    const isSetting = (name: string): boolean => name.startsWith('DBT_') && !/_(PATH|DIR)$/.test(name);
    const values = [
      given ? Object.entries(given).filter(([name]) => isShaping(name)) : vars,
      Object.entries(env).filter(([name]) => (inputs.variables.has(name) && isShaping(name)) || isSetting(name)),
    ];
    // A command that names the usual target gets the same manifest as one that does not.
    const profile = question.profile ?? dbtSettingIn(env, 'PROFILE') ?? inputs.profile;
    const target = question.target ?? dbtSettingIn(env, 'TARGET') ?? inputs.targets.get(profile);
    const key = hashOf(folder, inputs.hash, profile, target, values);
    if (!this.parses.has(key)) this.parses.set(key, this.cachedOrMade(key, question, inputs, env));
    return this.parses.get(key)!;
  }

  private async read({ root, folder, profiles }: DbtQuestion): Promise<ProjectInputs & ProjectDefaults> {
    const { projectPaths, packages, installed } = await pathsOfProject(root, folder);
    const outside = dbtSettingIn(process.env, 'PROFILES_DIR') ?? join(homedir(), '.dbt');
    const path = join(profiles === undefined ? outside : join(root, profiles), 'profiles.yml');
    const text = await readFile(path, 'utf8').catch(() => '');
    return {
      ...(await inputsOf(root, [...projectPaths, ...packages, installed], text)),
      ...(await defaultsOfProject(root, folder, text)),
    };
  }

  private async cachedOrMade(
    key: string,
    question: DbtQuestion,
    { hasComputedNames, readsClock }: ProjectInputs,
    env: NodeJS.ProcessEnv,
  ): Promise<Parsed> {
    const versions = hasComputedNames ? undefined : await (this.versions ??= versionsOf(this.order.program));
    const cacheKey = versions && hashOf(key, versions, readsClock && new Date().toISOString().slice(0, 10));
    const cached = cacheKey && (await readCached(cacheKey));
    const bytes = cached || (await this.made(question, env));
    // A task's own variables may come from a Connection, and a cache can be read by any pull request.
    const holdsSecret = Object.values(question.env ?? {}).some(
      (value) => value.length >= SHORTEST_SECRET && Object.values(env).includes(value) && bytes.includes(value),
    );
    if (cacheKey && !cached && !holdsSecret) await writeCached(cacheKey, bytes);
    let manifest: Manifest | undefined;
    return { bytes, manifest: () => (manifest ??= manifestIn(bytes, question.folder)) };
  }

  private async made({ root, folder, profiles, ...question }: DbtQuestion, env: NodeJS.ProcessEnv): Promise<Buffer> {
    const output = await mkdtemp(join(this.scratch, 'dbt-'));
    const flags = (['profile', 'target', 'vars'] as const).flatMap((name) => {
      const value = question[name];
      return value === undefined ? [] : [`--${name}`, value];
    });
    const place = { project: join(root, folder), profiles: profiles && join(root, profiles), output };
    await runDbt(this.order, { ...place, env, ownEnv: question.env }, ['parse', ...flags]);
    return readFile(join(output, 'manifest.json')).catch(() => Promise.reject(new DbtError('manifest')));
  }
}

function manifestIn(bytes: Buffer, folder: string): Manifest {
  let manifest: Manifest;
  try {
    manifest = manifestOf(JSON.parse(bytes.toString()), folder);
  } catch {
    throw new DbtError('manifest');
  }
  // dbt finds a cycle only when it is asked to run something.
  const { members } = manifest;
  const passed = new Set<string>();
  for (const id of dependencyOrder([...members.keys()], (each) => members.get(each)!.after)) {
    if (members.get(id)!.after.some((parent) => members.has(parent) && !passed.has(parent)))
      throw new DbtError('cycle');
    passed.add(id);
  }
  return manifest;
}
