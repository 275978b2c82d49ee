import { fileStore } from '../checkout/baseline-file.js';
import { readPageCode } from '../checkout/page-code.js';
import { check } from '../commands/check.js';
import { doctor } from '../commands/doctor.js';
import { plan } from '../commands/plan.js';
import { record } from '../commands/record.js';
import { trace } from '../commands/trace.js';
import { trends } from '../commands/trends.js';
import { watch } from '../commands/watch.js';
import { whatIf } from '../commands/what-if.js';
import { LongpoleError } from '../model/errors.js';
import type { CheckResult, TraceResult } from '../model/result.js';
import { ALL_DETAIL, checkView } from '../report/check.js';
import { flightpathView } from '../report/flightpath.js';
import { checkHtml, traceHtml, trendsHtml, watchHtml, whatIfHtml } from '../report/html/pages.js';
import { whatIfJson } from '../report/json/forecast.js';
import { checkJson, trendsJson } from '../report/json/pages.js';
import { perfettoJson } from '../report/json/perfetto.js';
import { doctorJson } from '../report/json/reading.js';
import { recordJson } from '../report/json/record.js';
import { traceJson } from '../report/json/trace.js';
import { jsonText } from '../report/json/values.js';
import { watchJson } from '../report/json/watch.js';
import { toMarkdown } from '../report/markdown/layout.js';
import { checkMarkdown, COMMENT } from '../report/markdown/pages.js';
import { doctorView } from '../report/reading.js';
import { recordView } from '../report/record.js';
import { toTerminal } from '../report/terminal/layout.js';
import { COMPACT_WIDTH, type Screen } from '../report/terminal/screen.js';
import { traceView } from '../report/trace.js';
import { trendsView } from '../report/trends.js';
import type { View } from '../report/view.js';
import { watchView } from '../report/watch/summary.js';
import { whatIfView } from '../report/what-if.js';
import type { Host } from '../job/host.js';
import type { Settings } from '../settings/schema.js';
import { memoryStore } from '../store/in-memory.js';
import type { BaselineStore, Stores } from '../store/store.js';
import { exitStatusOf, isOnlyReported, recordStatusOf, watchStatusOf } from '../verdict/exit-status.js';
import { print, printError } from './console.js';

/** Returns the exit status. */
export type Command = (settings: Settings, host: Host, screen: Screen) => Promise<number>;

type Formats = Partial<Record<Settings['format'], () => string | object>>;

/** Prints a view as a table or as Markdown, unless `others` has that format. program.ts has refused any that is lacking. */
function show({ format }: Settings, screen: Screen, view: () => View, others: Formats): void {
  const formats: Formats = { table: () => toTerminal(view(), screen), markdown: () => toMarkdown(view()), ...others };
  const output = formats[format]?.() ?? '';
  print(typeof output === 'string' ? output : jsonText(output));
}

function storesOf({ baselineFile, productionFile, quoteLog }: Settings, { workspace }: Host): Stores {
  const storeOf = (file: string | undefined): BaselineStore | undefined =>
    file === undefined ? undefined : fileStore(file, workspace, quoteLog);
  return { baseline: storeOf(baselineFile), production: storeOf(productionFile) };
}

export const traceCommand: Command = async (settings, host, screen) => {
  const result = await trace(settings, host, storesOf(settings, host));
  const compact = { ...screen, width: Math.min(screen.width, COMPACT_WIDTH) };
  return showTrace(result, settings, () => toTerminal(traceView(result, screen.listsUrls), compact), screen);
};

/** flightpath's command line gets flightpath's columns, and reads no other run. */
export const flightpathCommand: Command = async (settings, host, screen) => {
  const result = await trace(settings, host, undefined);
  const table = (): string => toTerminal(flightpathView(result, screen.width, screen.links === 'url'), screen);
  return showTrace(result, settings, table, screen);
};

function showTrace(result: TraceResult, settings: Settings, table: () => string, screen: Screen): number {
  show(settings, screen, () => traceView(result), {
    table,
    json: () => traceJson(result),
    html: () => traceHtml(result, readPageCode()),
    perfetto: () => (result.timeline ? perfettoJson(result.timeline) : {}),
  });
  return result.failure ? 1 : 0;
}

export const trendsCommand: Command = async (settings, host, screen) => {
  const result = await trends(settings, host, storesOf(settings, host));
  show(settings, screen, () => trendsView(result), {
    json: () => trendsJson(result),
    html: () => trendsHtml(result, readPageCode()),
  });
  return 0;
};

export const whatIfCommand: Command = async (settings, host, screen) => {
  const result = await whatIf(settings, host, storesOf(settings, host));
  show(settings, screen, () => whatIfView(result), {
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

export function showVerdict(judged: CheckResult, settings: Settings, screen: Screen): number {
  const result = { ...judged, isOnlyReported: isOnlyReported(judged, settings.failOn) };
  if (printErrors(result.dags, settings)) {
    show(settings, screen, () => checkView(result, ALL_DETAIL), {
      markdown: () => checkMarkdown(result, { ...COMMENT, rest: 'the JSON report' }),
      json: () => checkJson(result),
      html: () => checkHtml(result, readPageCode()),
    });
  }
  return exitStatusOf(result, settings.failOn);
}

export const doctorCommand: Command = async (settings, host, screen) => {
  // Showing errors is its job. Only its Markdown is likely to be posted somewhere.
  const quoteLog = settings.quoteLog || settings.format !== 'markdown';
  const result = await doctor({ ...settings, quoteLog }, host, storesOf(settings, host));
  show(settings, screen, () => doctorView(result), { json: () => doctorJson(result) });
  return Number(result.reading.filesUnread.length > 0 || result.reading.dagCount === 0);
};

export const recordCommand: Command = async (settings, host, screen) => {
  if (settings.baselineFile === undefined)
    throw new LongpoleError('baseline-file is not set. Name the file to add the runs to.');
  const result = await record(settings, host, fileStore(settings.baselineFile, host.workspace, settings.quoteLog));
  if (printErrors(result.dags, settings))
    show(settings, screen, () => recordView(result), { json: () => recordJson(result) });
  return recordStatusOf(result);
};

export const watchCommand: Command = async (settings, host, screen) => {
  const { airflowUrl, baselineFile, productionFile } = settings;
  const file = airflowUrl === undefined ? (productionFile ?? baselineFile) : (baselineFile ?? productionFile);
  if (file === undefined && airflowUrl === undefined)
    throw new LongpoleError('watch needs an Airflow or a history. Set airflow-url, production-file, or both.');
  const store = file === undefined ? memoryStore('Airflow') : fileStore(file, host.workspace, settings.quoteLog);
  const result = await watch(settings, host, store);
  if (file === undefined) result.warnings.push({ kind: 'nothing-kept' });
  result.errors.forEach(printError);
  if (settings.format === 'html') print(await watchHtml(result, readPageCode()));
  else show(settings, screen, () => watchView(result), { json: () => watchJson(result) });
  return watchStatusOf(result, settings.failOn);
};

/** Returns whether a report would add anything to the errors. */
function printErrors(dags: readonly { error?: string }[], { format }: Settings): boolean {
  const errors = dags.flatMap(({ error }) => error ?? []);
  new Set(errors).forEach(printError);
  return format !== 'table' || errors.length === 0 || errors.length < dags.length;
}
