import { textAt } from '../checkout/git.js';
import { deadlineWithZone } from '../model/deadline.js';
import type { Parse } from '../model/parse.js';
import { cleanPath } from '../model/paths.js';
import type { Warning } from '../model/warning.js';
import { type Config, DEFAULT_PATHS, parseConfig } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';

/** A change is judged by its own config file, so its reviewer is told of each deadline that it moves or drops. */
export async function deadlineEdits(
  base: NonNullable<Parse['base']>,
  config: Config,
  settings: Settings,
  root: string,
): Promise<Warning[]> {
  const names = settings.config === undefined ? DEFAULT_PATHS : [cleanPath(settings.config)];
  const file = base.changed.find(({ path }) => names.some((name) => path === name || path.endsWith(`/${name}`)));
  const text = file && (await textAt(root, base.commit, file.path));
  const warnings: Warning[] = [];
  for (const [pattern, { deadline }] of Object.entries(text ? configIn(text) : {})) {
    const now = config[pattern]?.deadline;
    const [from, to] = [deadline && deadlineWithZone(deadline), now && deadlineWithZone(now)];
    if (from !== undefined && from !== to) warnings.push({ kind: 'other-deadline', pattern, from, to });
  }
  return warnings;
}

/** A file that was broken at the base held no DAG to a deadline. */
function configIn(text: string): Config {
  try {
    return parseConfig(text, 'The config file');
  } catch {
    return {};
  }
}
