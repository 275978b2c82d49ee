import { resolve } from 'node:path';
import { findBase } from '../checkout/base.js';
import { parseCheckout, type ParseOrder } from '../checkout/parser.js';
import { readVariables } from '../checkout/variables.js';
import { declaredBy } from '../edits/declared/changes.js';
import { messageOf } from '../model/errors.js';
import type { Declared, Parse } from '../model/parse.js';
import { pathMatcher } from '../model/paths.js';
import { Quoter } from '../model/quoting.js';
import { Secrets } from '../model/secrets.js';
import type { Warning } from '../model/warning.js';
import { type Config, settingsFor } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import type { Host } from './host.js';

/** Parses the checkout and its base. Unless `needsBase`, a base that cannot be had costs only the comparison. */
export async function readDeclared(
  settings: Settings,
  host: Host,
  config: Config,
  needsBase: boolean,
): Promise<Declared & Pick<Parse, 'base'>> {
  const warnings: Warning[] = [];
  const ref = await host.baseRef();
  const baseCommit =
    ref &&
    (await findBase(host.root, ref).catch((error: unknown) => {
      if (needsBase) throw error;
      warnings.push({ kind: 'all-suspect', why: messageOf(error) });
      return undefined;
    }));

  const parse = await readParse(settings, host, config, { baseCommit });
  return { ...declaredIn(parse, settings, config), base: parse.base, warnings };
}

export function declaredIn(parse: Parse, settings: Settings, config: Config): Declared {
  const isListedFor = (dagId: string): ((path: string) => boolean) =>
    pathMatcher(settingsFor(dagId, settings, config).paths);
  return declaredBy(parse, { dagsFolder: settings.dagsFolder, isListedFor });
}

/** With no base, `wantsModels` names the tasks whose dbt graphs are read. */
export async function readParse(
  settings: Settings,
  host: Host,
  config: Config,
  sides: Pick<ParseOrder, 'baseCommit' | 'head'>,
  wantsModels?: (dagId: string, taskId: string) => boolean,
): Promise<Parse> {
  const { python = 'python3', dagsFolder, variablesFile, password, token, githubToken, headers = {} } = settings;
  const variables = variablesFile === undefined ? {} : await readVariables(variablesFile, host.workspace);
  const at = sides.head ? `, at commit ${sides.head.commit.slice(0, 7)}` : '';
  host.log.info(`Loading the DAGs in ${dagsFolder || 'the checkout'} with ${python}${at}.`);
  const secrets = [password, token, githubToken, ...Object.values(headers)].filter((secret) => secret !== undefined);
  host.log.status?.('Importing Airflow and the libraries');
  const located = (program: string): string => (/[/\\]/.test(program) ? resolve(host.workspace, program) : program);
  const hidden = new Secrets();
  hidden.add(secrets);
  return parseCheckout({
    python: located(python),
    root: host.root,
    workspace: host.workspace,
    dagsFolder,
    ...sides,
    prepare: settings.prepare,
    variables,
    fileSeconds: settings.parseTimeout,
    secrets,
    quoter: new Quoter(settings.quoteLog, hidden),
    dbt: {
      program: settings.dbt && located(settings.dbt),
      settingsOf: (dagId) => settingsFor(dagId, settings, config),
      isWanted: wantsModels,
    },
    signal: host.signal,
    onProgress: (side, done, total) =>
      host.log.status?.(`Loading ${side === 'head' ? 'the checkout' : 'the base'}: ${done} of ${total} files`),
  }).finally(() => host.log.status?.(''));
}
