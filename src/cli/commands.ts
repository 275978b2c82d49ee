import type { BaselineStore } from '../baseline/history.js';
import { fileStore } from '../checkout/baseline-file.js';
import { check, exitStatusOf } from '../commands/check.js';
import type { Host } from '../commands/host.js';
import { plan } from '../commands/plan.js';
import { record, recordStatusOf } from '../commands/record.js';
import { trace } from '../commands/trace.js';
import { trends } from '../commands/trends.js';
import { LongpoleError } from '../model/errors.js';
import type { CheckResult } from '../model/result.js';
import { checkJson, jsonText, recordJson, traceJson, trendsJson } from '../report/json/pages.js';
import { checkMarkdown, COMMENT, traceMarkdown, trendsMarkdown } from '../report/markdown/pages.js';
import { recordText } from '../report/record.js';
import { checkText, traceText, trendsText } from '../report/terminal/pages.js';
import type { Screen } from '../report/terminal/screen.js';
import { MARKDOWN, PLAIN } from '../report/text.js';
import type { Settings } from '../settings/schema.js';
import { print, printError } from './console.js';

/** Returns the exit status. */
export type Command = (settings: Settings, host: Host, screen: Screen) => Promise<number>;

function show({ format }: Settings, views: { table(): string; markdown(): string; json(): object }): void {
  print(format === 'json' ? jsonText(views.json()) : views[format]());
}

export const traceCommand: Command = async (settings, host, screen) => {
  const { trace: path, failure } = await trace(settings, host);
  show(settings, {
    table: () => traceText(path, failure, screen),
    markdown: () => traceMarkdown(path, failure),
    json: () => traceJson(path, failure),
  });
  return failure ? 1 : 0;
};

export const trendsCommand: Command = async (settings, host, screen) => {
  const result = await trends(settings, host);
  show(settings, {
    table: () => trendsText(result, screen),
    markdown: () => trendsMarkdown(result),
    json: () => trendsJson(result),
  });
  return 0;
};

function storeOf({ baselineFile }: Settings, { workspace }: Host): BaselineStore | undefined {
  return baselineFile === undefined ? undefined : fileStore(baselineFile, workspace);
}

export const checkCommand: Command = async (settings, host, screen) => {
  const { result } = await check(settings, host, storeOf(settings, host));
  return showVerdict(result, settings, screen);
};

export const planCommand: Command = async (settings, host, screen) => {
  return showVerdict(await plan(settings, host, storeOf(settings, host)), settings, screen);
};

function showVerdict(result: CheckResult, settings: Settings, screen: Screen): number {
  if (printErrors(result.dags, settings)) {
    show(settings, {
      table: () => checkText(result, screen),
      markdown: () => checkMarkdown(result, { ...COMMENT, rest: 'the JSON report' }),
      json: () => checkJson(result),
    });
  }
  return exitStatusOf(result, settings.failOn);
}

export const recordCommand: Command = async (settings, host) => {
  if (settings.baselineFile === undefined)
    throw new LongpoleError('baseline-file is not set. Name the file to add the runs to.');
  const result = await record(settings, host, fileStore(settings.baselineFile, host.workspace));
  if (printErrors(result.dags, settings)) {
    show(settings, {
      table: () => recordText(result, PLAIN),
      markdown: () => recordText(result, MARKDOWN),
      json: () => recordJson(result),
    });
  }
  return recordStatusOf(result);
};

/** Returns whether a report would add anything to the errors. */
function printErrors(dags: readonly { error?: string }[], { format }: Settings): boolean {
  const errors = dags.flatMap(({ error }) => error ?? []);
  new Set(errors).forEach(printError);
  return format !== 'table' || errors.length === 0 || errors.length < dags.length;
}
