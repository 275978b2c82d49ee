import { connect } from '../commands/connect.js';
import { connectToGitHub } from '../github/client.js';
import { readEvent } from '../github/event.js';
import { messageOf } from '../model/errors.js';
import { Journal } from '../runs/undo.js';
import { Commenter } from './commenter.js';
import { log, readGitHubSettings, readSettings, warn, workspace } from './runner.js';
import { state } from './state.js';

/** Finishes what a cancelled or killed main step left. After any other, it sends no request. */
export async function post(): Promise<void> {
  if (state.undo().length > 0) {
    await restoreAirflow().catch((error: unknown) => {
      const dags = [...new Set(state.undo().map(({ dagId }) => dagId))].join(', ');
      warn(`Check the runs and the pause state of ${dags} by hand, as Longpole could not: ${messageOf(error)}`);
    });
  }
  if (state.running()) {
    const settings = readGitHubSettings();
    const commenter = new Commenter(connectToGitHub(settings.githubToken), readEvent(), settings);
    await commenter.abandon();
    commenter.warnings.forEach(warn);
  }
}

async function restoreAirflow(): Promise<void> {
  const session = await connect(readSettings(), { log, workspace });
  (await new Journal(session, log, undefined, state.undo()).undo()).forEach(warn);
}
