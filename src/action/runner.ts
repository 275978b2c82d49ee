import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as core from '@actions/core';
import type { Log } from '../model/log.js';
import { oneLine } from '../report/text.js';
import { parseSettings, type SettingKey, type Settings } from '../settings/schema.js';

export const workspace = process.env.GITHUB_WORKSPACE ?? process.cwd();

/** A path in a folder of its own, which the runner clears after the job. */
export async function newTempFile(name: string): Promise<string> {
  return join(await mkdtemp(join(process.env.RUNNER_TEMP ?? tmpdir(), 'longpole-')), name);
}

export const log: Log = {
  info: (message) => core.info(oneLine(message)),
  debug: (message) => core.debug(oneLine(message)),
  secret: (value) => core.setSecret(value),
};

export function warn(message: string): void {
  core.warning(oneLine(message));
}

/** With `only`, all other settings take their defaults. */
export function readSettings(only?: readonly SettingKey[]): Settings {
  return parseSettings((key, { name, shells }) =>
    shells.includes('action') && (only?.includes(key) ?? true) ? core.getInput(name) : undefined,
  );
}

/** Read apart from the rest, so that a mistake in any other setting can be reported in the comment. */
export function readGitHubSettings(): Settings {
  return readSettings(['command', 'githubToken', 'comment', 'key', 'acceptLabel', 'failOn']);
}

/** A secret that a job may not have arrives as an empty input. */
export function hasCredentials(): boolean {
  return (
    core.getInput('airflow-url') !== '' &&
    ['password', 'token', 'token-command'].some((name) => core.getInput(name) !== '')
  );
}

/**
 * In a container job another user owns the checkout, and actions/checkout marks it as safe only for itself. Git has no
 * pattern for a folder with its submodules before 2.46, and all that a job can see is its own.
 */
export function trustCheckout(): void {
  const count = Number(process.env.GIT_CONFIG_COUNT ?? 0);
  process.env[`GIT_CONFIG_KEY_${count}`] = 'safe.directory';
  process.env[`GIT_CONFIG_VALUE_${count}`] = '*';
  process.env.GIT_CONFIG_COUNT = `${count + 1}`;
}
