import { writeFile } from 'node:fs/promises';
import * as core from '@actions/core';
import { messageOf } from '../model/errors.js';
import type { CheckResult } from '../model/result.js';
import type { FailOn } from '../model/rules.js';
import { summaryOf } from '../report/answer.js';
import { ALL_DETAIL, checkView } from '../report/check.js';
import { checkJson } from '../report/json/pages.js';
import { jsonText } from '../report/json/values.js';
import { checkMarkdown, SUMMARY } from '../report/markdown/pages.js';
import { PLAIN, written } from '../report/phrase.js';
import { toTerminal } from '../report/terminal/layout.js';
import { oneLine } from '../report/text.js';
import type { View } from '../report/view.js';
import { warningTexts } from '../report/warnings.js';
import { blocksMerge } from '../verdict/exit-status.js';
import { log, newTempFile, warn } from './runner.js';

/** GitHub shows no more of each level. */
export const MOST_ANNOTATIONS = 10;

/** The outputs, the JSON report, the job summary, the log and the annotations. */
export async function publish(result: CheckResult, failOn: FailOn): Promise<void> {
  const [worst] = result.dags;
  const change = worst?.comparison?.difference;
  await publishReport(checkJson(result));
  core.setOutput('verdict', result.verdict);
  core.setOutput('dag-run-id', oneLine(worst?.trace?.run.runId ?? ''));
  core.setOutput('change-seconds', change?.seconds ?? '');
  core.setOutput('change-percent', change?.percent == null ? '' : Number(change.percent.toFixed(3)));
  core.setOutput('timeline-url', result.timelineUrl ?? '');
  await publishSummary(checkMarkdown(result, SUMMARY));

  // An error is in its annotation already.
  const judged = result.dags.filter(({ verdict }, index) => verdict !== 'error' || index >= MOST_ANNOTATIONS);
  if (judged.length > 0 || result.reading)
    logView(checkView({ ...result, dags: judged, timelineUrl: undefined, warnings: [] }, ALL_DETAIL));

  // The verdicts go first, so that no number of warnings can crowd them out.
  annotate(result, failOn);
  warningTexts(result.warnings).forEach(warn);
}

export async function publishReport(json: object): Promise<void> {
  const reportFile = await newTempFile('report.json');
  await writeFile(reportFile, `${jsonText(json)}\n`);
  core.setOutput('report-file', reportFile);
}

export async function publishSummary(markdown: string): Promise<void> {
  await core.summary
    .addRaw(markdown, true)
    .write()
    .catch((error: unknown) => warn(`The job summary was not written: ${messageOf(error)}`));
}

export function logView(view: View): void {
  for (const line of toTerminal(view, { width: Infinity, colour: false, links: 'none' }).split('\n')) log.info(line);
}

function annotate({ dags, verdict, reason, acceptance }: CheckResult, failOn: FailOn): void {
  if (reason !== undefined) (verdict === 'error' ? core.error : core.notice)(oneLine(reason));
  const alarms = dags.filter((dag) => blocksMerge(dag, failOn === 'inconclusive' ? failOn : 'regression', false));
  for (const dag of alarms.slice(0, MOST_ANNOTATIONS)) {
    const level = blocksMerge(dag, failOn, acceptance !== undefined) ? core.error : core.warning;
    level(oneLine(dag.error ?? written(summaryOf(dag))), {
      title: `Longpole: ${PLAIN.name(dag.dagId)}`,
      file: dag.location?.file,
      startLine: dag.location?.line,
    });
  }
}
