import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: 'fast',
          include: ['test/**/*.test.ts'],
          exclude: ['test/live/**', 'test/tools/**'],
          testTimeout: 120_000,
        },
      },
      { test: { name: 'tools', include: ['test/tools/*.test.ts'], testTimeout: 180_000 } },
      {
        test: {
          name: 'live',
          include: ['test/live/*.test.ts'],
          testTimeout: 600_000,
          hookTimeout: 900_000,
          fileParallelism: false,
        },
      },
    ],
    maxWorkers: 2,
  },
});
