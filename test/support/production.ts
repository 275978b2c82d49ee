import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Baseline } from '../../src/store/baseline.js';
import { parseBaseline, serializeBaseline } from '../../src/store/format.js';
import type { Profile } from '../../src/model/profile.js';
import { folder } from './programs.js';
import { runOf, type Parts, type Setting } from './scenes.js';

const DAY_MS = 86_400_000;
export const LAST_MIDNIGHT_MS = Math.floor(Date.now() / DAY_MS) * DAY_MS - DAY_MS;

/** Runs that were due at midnight UTC on the last nights, and began `lateSeconds` after that. */
export function nightsOf(
  parts: Parts | ((night: number) => Parts),
  lateSeconds: number[] = Array(10).fill(0),
  setting: Setting = {},
) {
  return lateSeconds.map((late, night): Profile => {
    const { profile } = runOf(typeof parts === 'function' ? parts(night) : parts, night, { jitter: 0, ...setting });
    const dueMs = LAST_MIDNIGHT_MS - (lateSeconds.length - 1 - night) * DAY_MS;
    const startMs = dueMs + 1000 * late;
    return { ...profile, dueMs, startMs, endMs: startMs + 1000 * profile.wallSeconds };
  });
}

export function baselineFile(dags: Record<string, Profile[]>) {
  return join(folder({ 'runs.json': serializeBaseline(Baseline.of(new Map(Object.entries(dags)))) }), 'runs.json');
}

/** What a history file holds of a DAG. */
export const factsIn = (file: string, key: string) =>
  parseBaseline(readFileSync(file, 'utf8'), file, true).factsOf(key);
