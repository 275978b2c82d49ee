import { defineConfig } from 'vitest/config';

/** These two suites run what is shipped. The fast one runs the current source. */
const env = { LONGPOLE_PROGRAMS: process.env.LONGPOLE_PROGRAMS ?? 'dist' };

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: 'fast',
          include: ['test/**/*.test.ts'],
          exclude: ['test/live/**', 'test/tools/**'],
          testTimeout: 120_000,
          isolate: false,
          globalSetup: 'test/support/build.ts',
        },
      },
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
