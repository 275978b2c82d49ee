import { findDag } from '../../src/airflow/dags.js';
import { RunReader } from '../../src/airflow/reader.js';
import { findRun } from '../../src/airflow/runs.js';
import { Session } from '../../src/airflow/session.js';
import { secondsOf } from '../../src/replay/replay.js';
import { withItsWaits } from '../../src/replay/waits.js';
import { analyse } from '../../src/trace/analysis.js';

/** A run's time on the clock, and in a replay that knows its tasks' work and waits but none of their start dates. */
export async function clockAndReplay(baseUrl: string, password: string, dagId: string, runId: string) {
  const log = { info() {}, debug() {}, secret() {} };
  const login = { username: 'admin', password, tokenHeader: 'authorization', mwaa: false };
  const session = await Session.open({ baseUrl, headers: {}, timeoutSeconds: 60, log, ...login });
  const reader = new RunReader(session, (await findDag(session, dagId))!);
  const { profile } = analyse(await reader.read((await findRun(session, dagId, runId))!));
  return { clock: profile.wallSeconds, replayed: secondsOf(withItsWaits(profile)) };
}

export const isClose = (seconds: number, truth: number) => Math.abs(seconds - truth) <= Math.max(2, truth / 10);
