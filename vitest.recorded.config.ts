// Checks against public test data that is not in this repository. RECORDED_DIR names the folder that holds it.
import { defineConfig } from 'vitest/config';
import base from './vitest.config.js';

export default defineConfig({ ...base, test: { ...base.test, include: ['test/recorded/*.check.ts'] } });
