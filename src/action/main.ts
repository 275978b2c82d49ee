import { check } from '../commands/check.js';
import { plan } from '../commands/plan.js';
import { connectToGitHub, type GitHub } from '../github/client.js';
import { type Event, readEvent } from '../github/event.js';
import { messageOf, TokenCommandError } from '../model/errors.js';
import type { Outlook } from '../model/forecast.js';
import type { CheckResult } from '../model/result.js';
import type { DagRun } from '../model/run.js';
import { checkHtml } from '../report/html/pages.js';
import { LOCAL } from '../settings/values.js';
import { interruption } from '../staging/interruption.js';
import { blocksMerge, exitStatusOf, isOnlyReported } from '../verdict/exit-status.js';
import { withoutDags } from '../verdict/result.js';
import { Commenter } from './commenter.js';
import { hostFor } from './host.js';
import { publish } from './publish.js';
import { recordMain } from './record.js';
import { hasCredentials, log, readGitHubSettings, readSettings } from './runner.js';
import { storesFor } from './store.js';
import { publishTimeline } from './timeline.js';
import { trendsMain } from './trends.js';
import { watchMain } from './watch.js';

const NO_CREDENTIALS =
  'A job for a fork or for Dependabot gets no Airflow credentials, so this change was skipped and its timing is unknown.';

/** Returns the exit status. */
export async function main(): Promise<number> {
  const event = readEvent();
  const settings = readGitHubSettings();
  if (event.isOutsider && !hasCredentials() && settings.command !== 'plan' && settings.command !== 'trends') {
    await publish(withoutDags('skipped', NO_CREDENTIALS, Date.now()), settings.failOn);
    return 0;
  }
  const signal = interruption(log);
  const github = connectToGitHub(settings.githubToken);
  if (settings.command === 'record') return recordMain(github, event, signal);
  if (settings.command === 'watch') return watchMain(github, event, signal);
  if (settings.command === 'trends') return trendsMain(github, event, signal);
  const commenter = new Commenter(github, event, settings);

  const result = await judge(github, event, commenter, signal).catch((error: unknown) => {
    signal.throwIfAborted();
    if (event.isOutsider && error instanceof TokenCommandError)
      return withoutDags('skipped', NO_CREDENTIALS, Date.now());
    return withoutDags('error', messageOf(error), Date.now());
  });
  const failOn = settings.failOn === 'never' ? 'regression' : settings.failOn;
  const mayBeAccepted = result.dags.some((dag) => blocksMerge(dag, failOn, false) && !blocksMerge(dag, failOn, true));
  const needsPull = mayBeAccepted || (settings.comment !== 'never' && event.name !== 'merge_group');
  const acceptance = needsPull ? await commenter.acceptance() : undefined;
  const timelineUrl = result.dags.some(({ drawings }) => drawings?.length)
    ? await publishTimeline(github, (code) => checkHtml({ ...result, acceptance }, code), settings)
    : undefined;
  const final = { ...result, acceptance, timelineUrl, isOnlyReported: isOnlyReported(result, settings.failOn) };
  await commenter.finish(final);

  await publish({ ...final, warnings: [...final.warnings, ...commenter.warnings] }, settings.failOn);
  return exitStatusOf(final, settings.failOn);
}

async function judge(github: GitHub, event: Event, commenter: Commenter, signal: AbortSignal): Promise<CheckResult> {
  const settings = readSettings();
  const stores = storesFor(github, event, settings);
  const host = {
    ...(await hostFor(github, event, settings.commit)),
    signal,
    wantsTimelines: true,
    onRunStarted: (run: DagRun, outlook?: Outlook) => commenter.runStarted(run, outlook),
  };
  if (settings.command === 'plan') {
    const mayAsk = !event.isOutsider || hasCredentials();
    return plan(mayAsk ? settings : { ...settings, airflowUrl: undefined }, host, stores);
  }
  if (settings.trigger || settings.airflowUrl === LOCAL) await commenter.begin();
  return check(settings, host, stores, event.records);
}
