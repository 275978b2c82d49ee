import type { BaselineStore } from '../store/store.js';
import { fileStore } from '../checkout/baseline-file.js';
import { check, exitStatusOf } from '../commands/check.js';
import type { Host } from '../runs/host.js';
import { readPageCode } from '../checkout/page-code.js';
import { plan } from '../commands/plan.js';
import type { Stores } from '../commands/production.js';
import { record, recordStatusOf } from '../commands/record.js';
import { trace } from '../commands/trace.js';
import { trends } from '../commands/trends.js';
import { whatIf } from '../commands/what-if.js';
import { LongpoleError } from '../model/errors.js';
import type { CheckResult, TraceResult } from '../model/result.js';
import { checkHtml, traceHtml, whatIfHtml } from '../report/html/pages.js';
import { whatIfJson } from '../report/json/forecast.js';
import { checkJson, recordJson, trendsJson } from '../report/json/pages.js';
import { traceJson } from '../report/json/trace.js';
import { jsonText } from '../report/json/values.js';
import { whatIfMarkdown } from '../report/markdown/forecast.js';
import { checkMarkdown, COMMENT, traceMarkdown, trendsMarkdown } from '../report/markdown/pages.js';
import { perfettoJson } from '../report/perfetto.js';
import { recordText } from '../report/record.js';
import { checkText, trendsText } from '../report/terminal/pages.js';
import type { Screen } from '../report/terminal/screen.js';
import { traceText } from '../report/terminal/trace.js';
import { whatIfText } from '../report/terminal/what-if.js';
import { MARKDOWN, PLAIN } from '../report/text.js';
import type { Settings } from '../settings/schema.js';
import { print, printError } from './console.js';

/** Returns the exit status. */
export type Command = (settings: Settings, host: Host, screen: Screen) => Promise<number>;

/** program.ts has refused a format that the command lacks. */
function show({ format }: Settings, views: Partial<Record<Settings['format'], () => string | object>>): void {
  const view = views[format]!();
  print(typeof view === 'string' ? view : jsonText(view));
}

export const traceCommand: Command = async (settings, host, screen) => {
  return showTrace(await trace(settings, host, storesOf(settings, host)), settings, screen);
};

/** flightpath's command line gets flightpath's columns, and reads no other run. */
export const flightpathCommand: Command = async (settings, host, screen) => {
  return showTrace(await trace(settings, host, undefined), settings, screen);
};

function showTrace(result: TraceResult, settings: Settings, screen: Screen): number {
  show(settings, {
    table: () => traceText(result, screen),
    markdown: () => traceMarkdown(result),
    json: () => traceJson(result),
    html: () => traceHtml(result, readPageCode()),
    perfetto: () => perfettoJson(result.timeline!),
  });
  return result.failure ? 1 : 0;
}

export const trendsCommand: Command = async (settings, host, screen) => {
  const result = await trends(settings, host);
  show(settings, {
    table: () => trendsText(result, screen),
    markdown: () => trendsMarkdown(result),
    json: () => trendsJson(result),
  });
  return 0;
};

function storesOf({ baselineFile, productionFile }: Settings, { workspace }: Host): Stores {
  const storeOf = (file: string | undefined): BaselineStore | undefined =>
    file === undefined ? undefined : fileStore(file, workspace);
  return { baseline: storeOf(baselineFile), production: storeOf(productionFile) };
}

export const whatIfCommand: Command = async (settings, host, screen) => {
  const result = await whatIf(settings, host, storesOf(settings, host));
  show(settings, {
    table: () => whatIfText(result, screen),
    markdown: () => whatIfMarkdown(result),
    json: () => whatIfJson(result),
    html: () => whatIfHtml(result, readPageCode()),
  });
  return 0;
};

export const checkCommand: Command = async (settings, host, screen) => {
  return showVerdict(await check(settings, host, storesOf(settings, host)), settings, screen);
};

export const planCommand: Command = async (settings, host, screen) => {
  return showVerdict(await plan(settings, host, storesOf(settings, host)), settings, screen);
};

export function showVerdict(result: CheckResult, settings: Settings, screen: Screen): number {
  if (printErrors(result.dags, settings)) {
    show(settings, {
      table: () => checkText(result, screen),
      markdown: () => checkMarkdown(result, { ...COMMENT, rest: 'the JSON report' }),
      json: () => checkJson(result),
      html: () => checkHtml(result, readPageCode()),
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
