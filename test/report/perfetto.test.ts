import { group } from 'd3-array';
import { expect, test } from 'vitest';
import { cli, cliJson } from '../support/programs.js';
import { RecordedAirflow } from '../support/recorded-airflow.js';

const endOf = ({ ts, dur }: any) => ts + dur;

// These are the rules of the trace-event format that Perfetto drops an event for breaking.
test.each(['downstream', 'parent', 'building', 'markers', 'mapped_group', 'pool_queue', 'retries', 'watcher'])(
  'the trace of %s keeps to the format, and its flows follow the critical path',
  async (dagId) => {
    const inputs = { ...(await RecordedAirflow.start()).login, 'dag-id': dagId, external: true };
    const [{ stdout }, { critical_path: path }] = await Promise.all([
      cli('trace', { ...inputs, format: 'perfetto' }),
      cliJson('trace', inputs),
    ]);
    const events: any[] = JSON.parse(stdout).traceEvents;
    for (const event of events) {
      expect(event).toMatchObject({ name: expect.any(String), pid: expect.any(Number), tid: expect.any(Number) });
      if (event.ph !== 'M') expect(Number.isInteger(event.ts) && event.ts >= 0 && (event.dur ?? 0) >= 0).toBe(true);
    }
    const slices = events.filter(({ ph }) => ph === 'X');
    for (const lane of group(
      slices.filter(({ cat }) => cat !== 'path'),
      ({ pid, tid }) => `${pid} ${tid}`,
    ).values()) {
      lane.sort((a, b) => a.ts - b.ts || a.dur - b.dur);
      for (const [index, slice] of lane.slice(1).entries()) expect(slice.ts).toBeGreaterThanOrEqual(endOf(lane[index]));
    }

    const tasksAt = ({ pid, tid, ts }: any) =>
      slices.filter(
        (own) => own.cat.startsWith('task') && own.pid === pid && own.tid === tid && own.ts <= ts && ts <= endOf(own),
      );
    const boundAt = ({ pid, tid, ts }: any) =>
      Math.max(
        ...slices
          .filter((own) => own.pid === pid && own.tid === tid && own.ts <= ts && ts <= endOf(own))
          .map(({ ts }) => ts),
      );
    for (const rest of slices.filter(({ cat }) => cat === 'path'))
      expect(tasksAt(rest).map(endOf)).toContain(endOf(rest));
    const flows = [
      ...group(
        events.filter(({ ph }) => ph === 's' || ph === 'f'),
        ({ id }) => id,
      ).values(),
    ];
    expect(flows).toHaveLength(path.length - 1);
    for (const [index, [start, finish]] of flows.entries()) {
      expect([start.ph, finish.ph, finish.bp, start.ts <= finish.ts]).toEqual(['s', 'f', 'e', true]);
      expect(boundAt(finish)).toBeGreaterThanOrEqual(boundAt(start));
      expect(tasksAt(start).map(({ name }) => name)).toContain(path[index].task_id);
      expect(tasksAt(finish).map(({ name }) => name)).toContain(path[index + 1].task_id);
    }
  },
);

test.each([
  ['check', 'perfetto'],
  ['record', 'html'],
])('%s refuses the format %s before it asks Airflow anything', async (command, format) => {
  const airflow = await RecordedAirflow.start();
  const { status, stderr } = await cli(command, { ...airflow.login, 'dag-id': 'branch', format });
  expect([status, stderr, airflow.server.requests]).toEqual([
    2,
    expect.stringContaining(`has no format ${format}`),
    [],
  ]);
});
