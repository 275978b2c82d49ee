import { createHash, randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile, realpath, rename, rm, stat, utimes, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { glob } from 'tinyglobby';
import { DAY_MS } from '../../model/time.js';

// Manifests that outlive a job. Each is kept under a hash of all that made it, so an old one is never asked for.

const UNUSED_MS = 7 * DAY_MS;
/** Anything larger is a program, and no script that starts another. */
const LARGEST_SCRIPT_BYTES = 20_000;

function folder(): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'longpole', 'dbt');
}

export function hashOf(...parts: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex');
}

/** Undefined if it is not there, or is not whole. */
export async function readCached(key: string): Promise<Buffer | undefined> {
  const path = join(folder(), `${key}.json.gz`);
  try {
    const manifest = gunzipSync(await readFile(path));
    await utimes(path, new Date(), new Date()).catch(() => undefined);
    return manifest;
  } catch {
    return undefined;
  }
}

/** A job whose home is read-only does without. */
export async function writeCached(key: string, manifest: Buffer): Promise<void> {
  const draft = join(folder(), randomUUID());
  try {
    await mkdir(folder(), { recursive: true, mode: 0o700 });
    await writeFile(draft, gzipSync(manifest, { level: 1 }));
    await rename(draft, join(folder(), `${key}.json.gz`));
    for (const path of (await readdir(folder())).map((name) => join(folder(), name)))
      if ((await stat(path)).mtimeMs < Date.now() - UNUSED_MS) await rm(path);
  } catch {
    await rm(draft, { force: true }).catch(() => undefined);
  }
}

/** Stands for the versions of dbt and its adapters, without starting it. Undefined if they cannot be told. */
export async function versionsOf(program: string): Promise<string | undefined> {
  const folders = program.includes('/') ? [''] : (process.env.PATH ?? '').split(delimiter);
  const found = await Promise.all(folders.map((each) => realpath(join(each, program)).catch(() => undefined)));
  const path = found.find((each) => each !== undefined);
  const bytes = path === undefined ? undefined : await readFile(path).catch(() => undefined);
  if (path === undefined || !bytes) return undefined;
  if (bytes.length > LARGEST_SCRIPT_BYTES) return createHash('sha256').update(bytes).digest('hex');

  // A script lies in an environment, or names a program that does.
  const named = bytes.toString().match(/\/[\w./+-]+\/(dbt|python[\d.]*)\b/g) ?? [];
  const installed: string[] = [];
  for (const each of new Set([path, ...named, ...(await Promise.all(named.map(realOrOwn)))])) {
    const options = { cwd: dirname(dirname(each)), onlyDirectories: true, expandDirectories: false };
    installed.push(...(await glob('lib/python*/*-packages/dbt*.dist-info', options)));
  }
  return installed.some((name) => /dbt.core-/.test(name)) ? hashOf(bytes.toString(), installed.sort()) : undefined;
}

function realOrOwn(path: string): Promise<string> {
  return realpath(path).catch(() => path);
}
