import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { action } from '../support/programs.js';
import { production } from '../support/scheduled-job.js';

test('command: trends reviews what watch has stored, with no Airflow, and writes nothing to GitHub but its page', async () => {
  const { airflow, github, pass, merge, watch } = await production();
  merge(42);
  pass(450, 450, 450);
  await watch({ deadline: '00:09' });
  const [writes, requests] = [github.written.length, airflow.server.requests.length];

  const inputs = { command: 'trends', 'production-key': 'production', deadline: '00:09' };
  const { status, summary, outputs, report } = await action(github, 'schedule', inputs);
  expect([status, github.written.length, airflow.server.requests.length]).toEqual([0, writes, requests]);
  expect(report.deadlines[0].causes).toMatchObject([{ task_id: 'load', misses: 3, pull_requests: [42] }]);
  expect(summary).toMatch(/`orders` missed its deadline 3 times out of 13[^]*after #42[^]*Open the review as a page/);
  expect([readFileSync(outputs['markdown-file']!, 'utf8').trim(), outputs.message]).toEqual([
    summary.trim(),
    expect.stringMatching(
      /orders missed its deadline 3 times out of 13\.\nThe cause: load in orders ran slowly, after #42/,
    ),
  ]);
  expect(github.timelines.at(-1)!.meta.name).toBe('longpole-timeline-trends.html');
});

test('a review with no history fails, and says which job is lacking', async () => {
  const { github } = await production();
  const lacking = await action(github, 'schedule', { command: 'trends', 'production-key': 'production' });
  const unset = await action(github, 'schedule', { command: 'trends' });
  expect([lacking.status, lacking.log, unset.status, unset.log]).toEqual([
    2,
    expect.stringMatching(/::error::.*history/),
    2,
    expect.stringContaining('Set production-key'),
  ]);
});
