import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { glob } from 'tinyglobby';

/** All the files that a parse of a project reads, and what they ask for. */
export interface ProjectInputs {
  hash: string;
  /** The environment variables that they name, and whether each has a default wherever it is named. */
  variables: ReadonlyMap<string, boolean>;
  /** The vars and environment variables that may do more than stand in a model's SQL. */
  shaping: ReadonlySet<string>;
  /** They work out the name of one, so any may count. */
  hasComputedNames: boolean;
  readsClock: boolean;
}

const VARIABLE = /\b(env_)?var\(\s*(?:["']+([\w.-]+)["']+\s*([,)]))?/g;
/** An expression that only puts a value into the SQL. */
const PLAIN_USE = /\{\{-?\s*(env_)?var\(\s*["'][\w.-]+["'][^(){}]*\)[^(){}]*\}\}/g;
/** A package's own tests are a project that links back to it. */
const UNREAD = ['**/integration_tests/{dbt_packages,target,logs}', '**/__pycache__'];

/** `paths` are from `root`, and a folder among them ends in a slash. `profile` is the text of its profiles.yml. */
export async function inputsOf(root: string, paths: readonly string[], profile: string): Promise<ProjectInputs> {
  const found = await Promise.all(
    paths.map(async (path) => {
      if (!path.endsWith('/')) return existsSync(join(root, path)) ? [path] : [];
      return (await glob('**', { cwd: join(root, path), ignore: UNREAD })).map((name) => path + name);
    }),
  );
  const hash = createHash('sha256').update(profile);
  const inputs = { variables: new Map<string, boolean>(), shaping: new Set<string>(), hasComputedNames: false };
  let readsClock = false;
  const scan = (text: string, isModel: boolean): void => {
    for (const [, isEnvironment, name, end] of text.matchAll(VARIABLE)) {
      if (name === undefined) inputs.hasComputedNames ||= Boolean(isEnvironment);
      else if (isEnvironment) inputs.variables.set(name, inputs.variables.get(name) !== false && end === ',');
    }
    for (const [, , name = '*'] of (isModel ? text.replace(PLAIN_USE, '') : text).matchAll(VARIABLE))
      inputs.shaping.add(name);
    readsClock ||= /run_started_at|modules\.(datetime|pytz)/.test(text);
  };

  scan(profile, false);
  for (const path of [...new Set(found.flat())].sort()) {
    const bytes = readFileSync(join(root, path));
    hash.update(`\0${path}\0${bytes.length}\0`).update(bytes);
    if (!/\.(sql|ya?ml|py|jinja2?|j2)$/.test(path) || path.includes('/integration_tests/')) continue;
    const text = bytes.toString();
    scan(text, path.endsWith('.sql') && !/\{%-?\s*macro\b/.test(text));
  }
  return { ...inputs, readsClock, hash: hash.digest('hex') };
}
