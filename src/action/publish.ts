import { writeFile } from 'node:fs/promises';
import * as core from '@actions/core';
import { messageOf } from '../model/errors.js';
import type { CheckResult } from '../model/result.js';
import { checkJson } from '../report/json/pages.js';
import { jsonText } from '../report/json/values.js';
import { checkMarkdown, SUMMARY } from '../report/markdown/pages.js';
import { explanation, headline } from '../report/sentences.js';
import { checkText } from '../report/terminal/pages.js';
import { oneLine, PLAIN } from '../report/text.js';
import { log, newTempFile, warn } from './runner.js';

/** GitHub shows no more of each level. */
const MOST_ANNOTATIONS = 10;

/** The outputs, the JSON report, the job summary, the log and the annotations. */
export async function publish(result: CheckResult, fails: boolean): Promise<void> {
  const [worst] = result.dags;
  const change = worst?.comparison?.change;
  const reportFile = await newTempFile('report.json');
  await writeFile(reportFile, `${jsonText(checkJson(result))}\n`);
  core.setOutput('verdict', result.verdict);
  core.setOutput('dag-run-id', oneLine(worst?.trace?.run.runId ?? ''));
  core.setOutput('change-seconds', change?.seconds ?? '');
  core.setOutput('change-percent', change?.percent == null ? '' : Number(change.percent.toFixed(3)));
  core.setOutput('report-file', reportFile);
  core.setOutput('timeline-url', result.timelineUrl ?? '');
  await core.summary
    .addRaw(checkMarkdown(result, SUMMARY), true)
    .write()
    .catch((error: unknown) => warn(`The job summary was not written: ${messageOf(error)}`));

  const judged = result.dags.filter(({ verdict }, index) => verdict !== 'error' || index >= MOST_ANNOTATIONS);
  const text = checkText(
    { ...result, dags: judged, reason: undefined, warnings: [] },
    { width: Infinity, colour: false, links: 'none' },
  );
  if (text) text.split('\n').forEach((line) => log.info(line));
  result.warnings.forEach(warn);
  annotate(result, fails);
}

function annotate({ dags, verdict, reason, acceptedBy }: CheckResult, fails: boolean): void {
  if (reason !== undefined) (verdict === 'error' ? core.error : core.notice)(oneLine(reason));
  const alarms = dags.filter((dag) => ['error', 'failed', 'regression'].includes(dag.verdict));
  for (const dag of alarms.slice(0, MOST_ANNOTATIONS)) {
    const level = fails && !(dag.verdict === 'regression' && acceptedBy !== undefined) ? core.error : core.warning;
    const message = dag.error ?? `${headline(dag, PLAIN)}. ${explanation(dag, PLAIN)}`;
    level(oneLine(message), {
      title: `Longpole: ${PLAIN.name(dag.dagId)}`,
      file: dag.location?.file,
      startLine: dag.location?.line,
    });
  }
}
