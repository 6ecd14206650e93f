import { resolve } from 'node:path';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  resolve: {
    alias: [
      { find: /^nestjs-service-bus-binder$/, replacement: resolve('lib/index.ts') },
      { find: /^nestjs-service-bus-binder\/(local|testing|terminus)$/, replacement: resolve('lib/$1/index.ts') },
    ],
  },
  test: {
    include: ['test/**/*.test.ts', 'sample/**/*.test.ts'],
    setupFiles: ['test/support/loopback-only.ts', 'test/support/seed.ts'],
    // Most tests wait on sockets, and loading Nest and the SDKs anew for each file would take half a minute.
    maxWorkers: 4,
    isolate: false,
    testTimeout: 30_000,
    hookTimeout: 30_000,
    expect: { poll: { timeout: 20_000, interval: 10 } },
    coverage: {
      include: ['lib/**/*.{ts,cts}'],
      // The command line is tested in child processes and its page in a browser, where nothing is counted.
      exclude: ['lib/cli/**'],
      reporter: ['text-summary', 'json-summary'],
      thresholds: { lines: 90 },
    },
  },
});
