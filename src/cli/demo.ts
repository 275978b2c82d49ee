import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseSettings, type SettingKey } from '../settings/schema.js';
import { checkCommand, type Command } from './commands.js';
import recording from './demo.json' with { type: 'json' };

/** `check`, with a real Airflow's recorded replies in place of the network. */
export const demoCommand: Command = async ({ format }, host, screen) => {
  const given: Partial<Record<SettingKey, string>> = {
    airflowUrl: 'http://localhost:8080',
    dagId: 'nightly_orders',
    runs: '2',
    format,
  };
  host.log.info('These runs were recorded from a real Airflow. One task was slowed before the last two.');
  // The program's own folder has no config file, whatever the current one has.
  const workspace = dirname(fileURLToPath(import.meta.url));
  const status = await checkCommand(
    parseSettings((key) => given[key]),
    { ...host, recording, workspace, root: workspace },
    screen,
  );
  return status === 2 ? status : 0;
};
