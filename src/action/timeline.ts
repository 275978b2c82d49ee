import { writeFile } from 'node:fs/promises';
import * as core from '@actions/core';
import { readPageCode } from '../checkout/page-code.js';
import type { GitHub } from '../github/client.js';
import { artifactName, upload } from '../github/upload.js';
import { messageOf } from '../model/errors.js';
import type { CheckResult } from '../model/result.js';
import { checkHtml } from '../report/html/pages.js';
import type { Settings } from '../settings/schema.js';
import { log, newTempFile } from './runner.js';

/** Returns the address of the uploaded page. The verdict does not need it, so a failure is only a line in the log. */
export async function publishTimeline(
  github: GitHub,
  result: CheckResult,
  { command, key }: Settings,
): Promise<string | undefined> {
  if (!result.dags.some(({ timelines }) => timelines?.length)) return undefined;
  try {
    const file = await newTempFile('timeline.html');
    await writeFile(file, checkHtml(result, readPageCode()));
    core.setOutput('timeline-file', file);
    const id = await upload(artifactName('longpole-timeline', command === 'plan' ? command : undefined, key), file);
    return `${github.jobUrl}/artifacts/${id}`;
  } catch (error) {
    log.info(`The timeline was not uploaded. ${messageOf(error)}`);
    return undefined;
  }
}
