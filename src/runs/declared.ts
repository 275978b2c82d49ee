import { resolve } from 'node:path';
import { findBase } from '../checkout/base.js';
import { parseCheckout } from '../checkout/parser.js';
import { declaredBy } from '../edits/declared/changes.js';
import { messageOf } from '../model/errors.js';
import type { Declared, Parse } from '../model/parse.js';
import { pathMatcher } from '../model/paths.js';
import { Secrets } from '../model/secrets.js';
import { settingsFor, type Config } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import type { Host } from './host.js';

/** Parses the checkout and its base. Unless `needsBase`, a base that cannot be had costs only the comparison. */
export async function readDeclared(
  settings: Settings,
  host: Host,
  config: Config,
  needsBase: boolean,
): Promise<Declared & Pick<Parse, 'base'>> {
  const { python = 'python3', dagsFolder, password, token, githubToken, headers = {} } = settings;
  const warnings: string[] = [];
  const ref = await host.baseRef();
  const baseCommit =
    ref &&
    (await findBase(host.root, ref).catch((error: unknown) => {
      if (needsBase) throw error;
      warnings.push(`Every task is a suspect. ${messageOf(error)}`);
      return undefined;
    }));

  host.log.info(`Loading the DAGs in ${dagsFolder || 'the checkout'} with ${python}.`);
  const secrets = [password, token, githubToken, ...Object.values(headers)].filter((secret) => secret !== undefined);
  const parse = await parseCheckout({
    python: /[/\\]/.test(python) ? resolve(host.workspace, python) : python,
    root: host.root,
    dagsFolder,
    baseCommit,
    fileSeconds: settings.parseTimeout,
    secrets,
    signal: host.signal,
  });
  const hidden = new Secrets();
  hidden.add(secrets);
  const head = parse.head.map((file) => ({ ...file, error: file.error && hidden.redact(file.error) }));

  const isListedFor = (dagId: string): ((path: string) => boolean) =>
    pathMatcher(settingsFor(dagId, settings, config).paths);
  const declared = declaredBy({ ...parse, head }, { dagsFolder, isListedFor });
  return { ...declared, base: parse.base, warnings: [...warnings, ...declared.warnings] };
}
