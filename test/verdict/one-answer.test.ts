import fc from 'fast-check';
import { expect, test } from 'vitest';
import { whatIf } from '../../src/commands/what-if.js';
import type { Forecast } from '../../src/model/forecast.js';
import type { Profile } from '../../src/model/profile.js';
import { forecastJson } from '../../src/report/json/forecast.js';
import type { Host } from '../../src/job/host.js';
import { parseSettings } from '../../src/settings/schema.js';
import { Baseline } from '../../src/store/baseline.js';
import type { Stored } from '../../src/store/store.js';
import { judged, parsed, planned, productionWith, RULES, slowedBy, times } from '../support/judging.js';
import { nightsOf } from '../support/production.js';
import { folder } from '../support/programs.js';
import { changed, historyOf, type Parts, runOf } from '../support/scenes.js';

// One edit on one history has one price and one verdict, whichever command is asked.

const STEADY = { jitter: 0 };
const IDS = [...'abcdef'];

const dags = fc
  .array(
    fc.record({ seconds: fc.constantFrom(20, 70, 300, 900), picks: fc.uniqueArray(fc.nat(5), { maxLength: 2 }) }),
    { minLength: 3, maxLength: 6 },
  )
  .map((parts): Parts => {
    const partOf = ({ seconds, picks }, index: number) => ({
      seconds,
      after: picks.filter((pick) => pick < index).map((pick) => IDS[pick]!),
    });
    return Object.fromEntries(parts.map((part, index) => [IDS[index]!, partOf(part, index)]));
  });

/** What has happened to production, beside the edit. */
const HISTORIES: Record<string, (parts: Parts) => Profile[]> = {
  nothing: (parts) => nightsOf(parts),
  'late starts': (parts) => nightsOf(parts, [0, 0, 50, 0, 900, 0, 0, 10, 0, 300]),
  'a pool grew three nights ago': (parts) => [
    ...nightsOf(parts, undefined, { poolSlots: 1 }).slice(0, 7),
    ...nightsOf(parts).slice(7),
  ],
  'a task was added three nights ago': (parts) => {
    const older = Object.fromEntries(Object.entries(parts).slice(0, -1));
    return nightsOf((night) => (night < 7 ? older : parts));
  },
  'a task became slower four nights ago': (parts) =>
    nightsOf((night) => (night < 6 ? changed({ a: { seconds: 5 } }, parts) : parts)),
  'a task was retried on some nights': (parts) =>
    nightsOf((night) => (night % 3 ? parts : changed({ b: { retry: 400 } }, parts))),
  'a backfill': (parts) => [
    ...nightsOf(parts).map((run) => ({ ...run, runType: 'scheduled' })),
    ...nightsOf(slowedBy(0.1, parts), times(20, 50_000)).map((run) => ({ ...run, runId: `backfill__${run.runId}` })),
  ],
};

/** The same edit as a new DAG, and as flags. */
function editOf(parts: Parts, pick: number, other: number, lowersLimit: boolean) {
  if (lowersLimit) return { head: parts, setting: { maxActiveTasks: 1 }, flags: { maxActiveTasks: '1' } };
  const ids = Object.keys(parts);
  const index = 1 + (pick % (ids.length - 1));
  const [id, upstream] = [ids[index]!, ids[other % index]!];
  const { after = [] } = parts[id]!;
  const isDropped = after.includes(upstream);
  return {
    head: changed(
      { [id]: { after: isDropped ? after.filter((own) => own !== upstream) : [...after, upstream] } },
      parts,
    ),
    setting: {},
    flags: { [isDropped ? 'dropDependency' : 'addDependency']: `${upstream}:${id}` },
  };
}

test('check, plan and what-if agree', async () => {
  const workspace = folder();
  const host = { workspace, root: workspace, lineage: async () => undefined } as unknown as Host;
  const verdicts = new Set<string>();

  const events = fc.constantFrom(...Object.keys(HISTORIES));
  const lowersLimit = fc.nat(4).map((value) => value === 0);
  const property = fc.asyncProperty(
    dags,
    events,
    fc.nat(),
    fc.nat(),
    lowersLimit,
    fc.nat(200),
    async (parts, event, pick, other, lowers, margin) => {
      const nights = HISTORIES[event]!(parts);
      const { head, setting, flags } = editOf(parts, pick, other, lowers);
      const seconds = Math.round(runOf(parts, 0, STEADY).profile.wallSeconds) + margin + 1;
      const rules = { deadline: { kind: 'after', seconds } } as const;

      // Staging has a fifth of production's data.
      const byCheck = judged(slowedBy(0.2, head), historyOf(slowedBy(0.2, parts), 5, 100, STEADY), {
        ...STEADY,
        ...setting,
        rules,
        production: nights,
      });
      const production = productionWith({ dag: nights }, () => ({ ...RULES, ...rules }));
      const byPlan = planned(parsed(parts), parsed(head, setting), production, rules);
      const stored = {
        origin: { source: 'file', name: 'nights' },
        baseline: Baseline.of(new Map([['dag', nights]])),
        isMissing: false,
        warnings: [],
      };
      const given: Record<string, string | undefined> = { ...flags, deadline: `${seconds}s` };
      const byWhatIf = await whatIf(
        parseSettings((key) => given[key]),
        host,
        { production: { load: async () => stored as Stored } },
      );

      const priceIn = ({ forecast }: { forecast: Forecast }) => forecastJson(forecast);
      expect(priceIn(byPlan)).toEqual(priceIn(byWhatIf));
      expect(priceIn(byCheck)).toEqual(priceIn(byWhatIf));
      expect(byCheck.verdict).toBe(byPlan.verdict);
      verdicts.add(byPlan.verdict);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 150 });
  expect(verdicts).toEqual(new Set(['regression', 'unchanged', 'improvement']));
});
