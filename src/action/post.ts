import { NO_PATIENCE } from '../airflow/retries.js';
import { rootOf } from '../checkout/git.js';
import { connectToGitHub } from '../github/client.js';
import { readEvent } from '../github/event.js';
import { connect } from '../job/connect.js';
import { quoterFor } from '../job/declared.js';
import { messageOf } from '../model/errors.js';
import { warningTexts } from '../report/warnings.js';
import { deploySide, REDEPLOY } from '../staging/deployer.js';
import { choreOf, Journal } from '../staging/undo.js';
import { Commenter } from './commenter.js';
import { log, readGitHubSettings, readSettings, warn, workspace } from './runner.js';
import { state } from './state.js';

/** Finishes what a cancelled or killed main step left. After any other, it sends no request. */
export async function post(): Promise<void> {
  if (state.undo().length > 0) {
    await restoreAirflow().catch((error: unknown) => {
      for (const entry of state.undo()) warn(`${choreOf(entry)}, as Longpole could not: ${messageOf(error)}`);
    });
  }
  if (state.isOnBase()) {
    await redeploy().catch((error: unknown) => warn(`${REDEPLOY}, as Longpole could not: ${messageOf(error)}`));
  }
  if (state.running()) {
    const settings = readGitHubSettings();
    const commenter = new Commenter(connectToGitHub(settings.githubToken), readEvent(), settings);
    await commenter.abandon();
    warningTexts(commenter.warnings).forEach(warn);
  }
}

/** A cancelled job has little time left, so no outage is waited out. */
async function restoreAirflow(): Promise<void> {
  const session = await connect(readSettings(), { log, workspace }, NO_PATIENCE);
  warningTexts(await new Journal(session, { log }, 0, state.undo()).undo()).forEach(warn);
}

async function redeploy(): Promise<void> {
  const settings = readSettings();
  await deploySide(settings, { root: await rootOf(workspace), workspace, log }, quoterFor(settings), {
    side: 'change',
  });
}
