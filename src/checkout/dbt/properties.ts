import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { mappingIn } from './project-files.js';

// What a project's files say of its models, for a job that does not start dbt.

const owner = z.union([z.string(), z.array(z.string()), z.object({ name: z.string() }).transform(({ name }) => name)]);
const meta = z.object({ owner: owner.optional() }).optional().catch(undefined);
const entries = z
  .array(
    z
      .object({ name: z.string(), meta, config: z.object({ meta }).optional().catch(undefined) })
      .optional()
      .catch(undefined),
  )
  .catch([]);

/** The models, seeds and snapshots of a YAML file, each with its `meta.owner`. */
export async function modelsDescribedIn(root: string, path: string): Promise<Map<string, string[]>> {
  const file = await mappingIn(join(root, path));
  const models = new Map<string, string[]>();
  for (const entry of ['models', 'seeds', 'snapshots'].flatMap((key) => entries.parse(file[key])))
    if (entry) models.set(entry.name, [entry.config?.meta?.owner ?? entry.meta?.owner ?? []].flat());
  return models;
}

/** The `meta.owner` that a model's own file sets. */
export async function ownersInModel(root: string, path: string): Promise<string[]> {
  const text = await readFile(join(root, path), 'utf8').catch(() => '');
  return /\bmeta\s*=\s*\{[^}]*["']owner["']\s*:\s*["']([^"']+)["']/.exec(text)?.slice(1) ?? [];
}

/** The `meta.owner` that `project`, a dbt_project.yml, gives the nearest folder of a model's file. */
export async function ownersOfFolder(root: string, project: string, path: string): Promise<string[]> {
  const file = await mappingIn(join(root, project));
  const [kind = '', ...folders] = path
    .slice(project.lastIndexOf('/') + 1)
    .replace(/\.\w+$/, '')
    .split('/');
  let owners: string[] = [];
  let level: unknown = file;
  for (const key of [kind, String(file.name), ...folders]) {
    level = z.record(z.string(), z.unknown()).safeParse(level).data?.[key];
    const settings = z.object({ '+meta': meta, meta }).safeParse(level).data;
    owners = [settings?.['+meta']?.owner ?? settings?.meta?.owner ?? owners].flat();
  }
  return owners;
}
