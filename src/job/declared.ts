import { resolve } from 'node:path';
import { findBase } from '../checkout/base.js';
import { parseCheckout, type ParseOrder } from '../checkout/parser.js';
import { readPoolsFile, readVariables } from '../checkout/exports.js';
import { declaredBy } from '../edits/declared/changes.js';
import { tasksBefore } from '../edits/declared/differences.js';
import { messageOf } from '../model/errors.js';
import type { Declared, Parse } from '../model/parse.js';
import { pathMatcher } from '../model/paths.js';
import { Quoter } from '../model/quoting.js';
import { Secrets } from '../model/secrets.js';
import type { Warning } from '../model/warning.js';
import { type Config, settingsFor } from '../settings/config.js';
import type { Settings } from '../settings/schema.js';
import type { Host } from './host.js';
import { deadlineEdits } from './old-deadlines.js';

/** Parses the checkout and its base. Unless `needsBase`, a base that cannot be had costs only the comparison. */
export async function readDeclared(
  settings: Settings,
  host: Host,
  config: Config,
  needsBase: boolean,
  keep?: ParseOrder['keep'],
): Promise<Declared & Pick<Parse, 'base' | 'variables'>> {
  const warnings: Warning[] = [];
  const ref = await host.baseRef();
  const baseCommit =
    ref &&
    (await findBase(host.root, ref).catch((error: unknown) => {
      if (needsBase) throw error;
      warnings.push({ kind: 'all-suspect', why: messageOf(error) });
      return undefined;
    }));

  const parse = await readParse(settings, host, config, { baseCommit, keep });
  const declared = declaredIn(parse, settings, config);
  if (parse.base) warnings.push(...(await deadlineEdits(parse.base, config, settings, host.root)));
  return { ...declared, base: parse.base, variables: parse.variables, warnings: [...warnings, ...declared.warnings] };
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
  sides: Pick<ParseOrder, 'baseCommit' | 'head' | 'keep'>,
  wantsModels?: (dagId: string, taskId: string) => boolean,
): Promise<Parse> {
  const { python = 'python3', dagsFolder, variablesFile, poolsFile } = settings;
  const commits = { ...host, baseCommit: sides.baseCommit, headCommit: sides.head?.commit };
  const variables = variablesFile === undefined ? undefined : await readVariables(variablesFile, commits);
  const pools = poolsFile === undefined ? undefined : await readPoolsFile(poolsFile, commits);
  const at = sides.head ? `, at commit ${sides.head.commit.slice(0, 7)}` : '';
  host.log.info(`Loading the DAGs in ${dagsFolder || 'the checkout'} with ${python}${at}.`);
  host.log.status?.('Importing Airflow and the libraries');
  const parse = await parseCheckout({
    python: located(python, host),
    root: host.root,
    workspace: host.workspace,
    dagsFolder,
    ...sides,
    prepare: settings.prepare,
    variables,
    fileSeconds: settings.parseTimeout,
    secrets: secretsIn(settings),
    quoter: quoterFor(settings),
    dbt: {
      program: settings.dbt && located(settings.dbt, host),
      settingsOf: (dagId) => settingsFor(dagId, settings, config),
      isWanted: wantsModels,
      tasksBefore,
    },
    signal: host.signal,
    onProgress: (side, done, total) =>
      host.log.status?.(`Loading ${side === 'head' ? 'the checkout' : 'the base'}: ${done} of ${total} files`),
  }).finally(() => host.log.status?.(''));
  return { ...parse, variables, pools };
}

/** A program that is named by a path is found from the workspace. */
export function located(program: string, { workspace }: Pick<Host, 'workspace'>): string {
  return /[/\\]/.test(program) ? resolve(workspace, program) : program;
}

function secretsIn({ password, token, githubToken, headers = {} }: Settings): string[] {
  return [password, token, githubToken, ...Object.values(headers)].filter((secret) => secret !== undefined);
}

/** For the output of the programs that a job starts. */
export function quoterFor(settings: Settings): Quoter {
  const hidden = new Secrets();
  hidden.add(secretsIn(settings));
  return new Quoter(settings.quoteLog, hidden);
}
