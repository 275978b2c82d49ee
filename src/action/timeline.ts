import { copyFile, writeFile } from 'node:fs/promises';
import * as core from '@actions/core';
import { readPageCode } from '../checkout/page-code.js';
import type { GitHub } from '../github/client.js';
import { artifactName, upload } from '../github/upload.js';
import { messageOf } from '../model/errors.js';
import type { PageCode } from '../model/timeline.js';
import type { Settings } from '../settings/schema.js';
import { log, newTempFile } from './runner.js';

/** A page can be drawn again from the history, and one of 300 DAGs takes 8 MB of the account's quota. */
const SHORT_LIFE = { mostDays: 7 };
/** A review's link is posted, and should last until the next one. */
const REVIEW_LIFE = { mostDays: 35 };

/** Returns the address of the uploaded page. The verdict does not need it, so a failure is only a line in the log. */
export async function publishTimeline(
  github: GitHub,
  pageOf: (code: PageCode) => string | Promise<string>,
  { command, key }: Settings,
): Promise<string | undefined> {
  const name = artifactName('longpole-timeline', command === 'check' ? undefined : command, key);
  const life = command === 'trends' ? REVIEW_LIFE : SHORT_LIFE;
  const failed = (error: unknown): undefined => void log.info(`The timeline was not uploaded. ${messageOf(error)}`);
  try {
    const [file, unzipped] = [await newTempFile('timeline.html'), await newTempFile(`${name}.html`)];
    await writeFile(file, await pageOf(readPageCode()));
    await copyFile(file, unzipped);
    core.setOutput('timeline-file', file);
    const pageId = await upload(`${name}.html`, unzipped, life).catch(failed);
    // Workflows download the zip of a check or a plan by its name.
    const zipId =
      command === 'check' || command === 'plan' || pageId === undefined
        ? await upload(name, file, life).catch(failed)
        : undefined;
    const id = pageId ?? zipId;
    return id === undefined ? undefined : `${github.jobUrl}/artifacts/${id}`;
  } catch (error) {
    return failed(error);
  }
}
