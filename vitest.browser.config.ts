// Checks the console's page in headless Chromium, which is found on PATH or named by CHROMIUM_PATH.
import { defineConfig } from 'vitest/config';
import base from './vitest.config.js';

export default defineConfig({
  ...base,
  test: { ...base.test, include: ['test/browser/*.check.ts'], testTimeout: 60_000, hookTimeout: 60_000 },
});
