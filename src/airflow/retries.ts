import pRetry from 'p-retry';
import { LongpoleError, messageOf } from '../model/errors.js';
import type { Log } from '../model/log.js';
import { duration } from '../model/wording.js';

/**
 * `fault` is a 500, `slow` a timeout, `refused` a connection to a server that has never answered,
 * and `away` any other sign that Airflow is restarting or overloaded.
 */
export type Trouble = 'fault' | 'slow' | 'refused' | 'away';

/** A failure that may pass. */
export class TransientError extends LongpoleError {
  constructor(
    message: string,
    readonly trouble: Trouble,
    /** For how long Airflow has asked to be left alone. */
    readonly restSeconds = 0,
  ) {
    super(message);
  }
}

/** Airflow as a whole stayed down for longer than there was time to wait. */
export class OutageError extends LongpoleError {}

/** How much a reply matters. A `detail` is one that the verdict can do without. */
export type Need = 'essential' | 'detail' | 'once';

/** How long an outage is waited out, beyond the quick tries that every request gets. */
export interface Patience {
  seconds: number;
  /** Ends the wait. */
  signal?: AbortSignal;
  /** A deploy has just been made, so a server that has never answered may be starting, and need not be a wrong address. */
  followsDeploy?: boolean;
}

export const NO_PATIENCE: Patience = { seconds: 0 };

/** With the pauses below, these take about 20 s. */
const QUICK_TRIES = 12;
const QUICK_SECONDS = 60;
/** A 500 from a healthy server comes of the data that was asked for, and seldom clears. */
const FAULT_TRIES: Record<Need, number> = { essential: 6, detail: 3, once: 1 };
/** Once one request has spent its quick tries on an outage, the others need not. */
const TRIES_IN_AN_OUTAGE = 2;
/** Behind a load balancer, one server may be restarting while another says that all is well. */
const ROLLING_RESTART_SECONDS = 300;
const PAUSES = { minTimeout: 50, factor: 1.6, maxTimeout: 5000, randomize: true };

interface Tries {
  firstMs: number;
  count: number;
  faults: number;
  /** Airflow was down at the last look. */
  wasDown: boolean;
}

/** What a failure is weighed against. */
export interface Server {
  hasAnswered(): boolean;
  isHealthy(): Promise<boolean>;
}

/** Decides which failed requests are sent again, and for how long. All requests to one Airflow share it. */
export class Retrier {
  private downSinceMs?: number;
  private hasFaultCleared = false;

  constructor(
    private readonly log: Log,
    private readonly requestSeconds: number,
    private readonly server: Server,
  ) {}

  /** `attempt` is told why the last one failed. */
  async run<T>(attempt: (failure?: TransientError) => Promise<T>, need: Need, patience: Patience): Promise<T> {
    const tries: Tries = { firstMs: Date.now(), count: 0, faults: 0, wasDown: false };
    let failure: TransientError | undefined;
    const result = await pRetry(() => attempt(failure), {
      ...PAUSES,
      retries: need === 'once' ? 0 : Infinity,
      shouldRetry: ({ error }) => {
        if (!(error instanceof TransientError)) return false;
        failure = error;
        this.log.debug(`That failed: ${error.message}`);
        return this.goesOn(error, tries, need, patience);
      },
    });
    if (failure?.trouble === 'fault') this.hasFaultCleared = true;
    this.downSinceMs = undefined;
    return result;
  }

  private async goesOn(error: TransientError, tries: Tries, need: Need, patience: Patience): Promise<boolean> {
    const { trouble } = error;
    tries.count++;
    if (trouble === 'fault') tries.faults++;
    if (error.restSeconds > patience.seconds) throw new OutageError(error.message);
    if (trouble !== 'refused' && this.hasQuickTries(tries, need)) return true;
    if (!this.server.hasAnswered() && !patience.followsDeploy) return false;

    const mayBeRestarting =
      trouble === 'away' && need === 'essential' && Date.now() - tries.firstMs < ROLLING_RESTART_SECONDS * 1000;
    if (!mayBeRestarting && (await this.server.isHealthy())) {
      // It has just come back, so the failures so far were the outage's.
      const isBack = tries.wasDown;
      tries.wasDown = false;
      return isBack;
    }
    tries.wasDown = true;
    const isNews = this.downSinceMs === undefined;
    this.downSinceMs = Math.min(this.downSinceMs ?? Infinity, tries.firstMs);
    const leftSeconds = patience.seconds - (Date.now() - this.downSinceMs) / 1000;
    if (leftSeconds <= 0 || patience.signal?.aborted) {
      // A few seconds of 500s from everywhere may be a database that is failing over.
      if (trouble === 'fault' && tries.count < QUICK_TRIES && !patience.signal?.aborted) return true;
      throw new OutageError(error.message);
    }
    if (isNews) this.log.info(`Airflow is not answering. Longpole waits for up to ${duration(leftSeconds)} more.`);
    return true;
  }

  private hasQuickTries({ firstMs, count, faults }: Tries, need: Need): boolean {
    const mostTries = this.downSinceMs === undefined ? QUICK_TRIES : TRIES_IN_AN_OUTAGE;
    const isInTime = Date.now() - firstMs < (QUICK_SECONDS + 4 * this.requestSeconds) * 1000;
    return count < mostTries && isInTime && (this.hasFaultCleared || faults < FAULT_TRIES[need]);
  }
}

/** One endpoint's bad answer, as opposed to an outage, or a fault in Longpole. */
export function isBadAnswer(error: unknown): error is LongpoleError {
  return error instanceof LongpoleError && !(error instanceof OutageError);
}

/** Whether a later job may get what this one did not. */
export function mayPass(error: unknown): boolean {
  return error instanceof TransientError || error instanceof OutageError;
}

/** For `.catch` on the read of a detail: gives undefined, and tells `warn` why. */
export function withoutDetail(warn?: (why: string) => void): (error: unknown) => undefined {
  return (error) => {
    if (!isBadAnswer(error)) throw error;
    warn?.(messageOf(error));
    return undefined;
  };
}
