import { defineConfig } from 'vitest/config';

/** These wait out retries and GitHub's rate limits, or start the CLI once for each of many cases. */
const SLOW = [
  'test/action/*.test.ts',
  'test/airflow/faults.test.ts',
  'test/airflow/outages.test.ts',
  'test/airflow/details.test.ts',
  'test/airflow/versions.test.ts',
  'test/cli/shapes.test.ts',
  'test/commands/choosing.test.ts',
  'test/months/blame.test.ts',
  'test/months/changes.test.ts',
  'test/months/deadlines.test.ts',
  'test/months/review.test.ts',
  'test/months/stopped.test.ts',
  'test/staging/*.test.ts',
  'test/store/size-cap.test.ts',
];
const onSource = { testTimeout: 180_000, isolate: false, globalSetup: 'test/support/build.ts' };
/** The other suites run what is shipped. */
const env = { LONGPOLE_PROGRAMS: process.env.LONGPOLE_PROGRAMS ?? 'dist' };

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: 'fast',
          include: ['test/**/*.test.ts'],
          exclude: ['test/live/**', 'test/tools/**', 'test/python/**', ...SLOW],
          ...onSource,
        },
      },
      { test: { name: 'slow', include: SLOW, ...onSource } },
      { test: { name: 'python', include: ['test/python/*.test.ts'], ...onSource } },
      { test: { name: 'tools', include: ['test/tools/*.test.ts'], testTimeout: 180_000, env } },
      {
        test: {
          name: 'live',
          include: ['test/live/*.test.ts'],
          testTimeout: 600_000,
          hookTimeout: 900_000,
          fileParallelism: false,
          env,
        },
      },
    ],
    // Many tests wait for polls and retries, so there are more workers than cores.
    maxWorkers: 5,
  },
});
