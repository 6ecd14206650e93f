import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { environment, passed, run } from './run.mjs';

/** Each has its manifest and settings in test/package/NAME, and shares the code in test/package/app. */
export const APPLICATIONS = {
  'nest-12': {
    testTools: ['@nestjs/testing@12', '@nestjs/terminus@12', 'vitest@4.1'],
    test: ['node_modules/.bin/vitest', 'run'],
    resolutions: [[]],
  },
  'nest-11': {
    testTools: ['@nestjs/testing@11', '@nestjs/terminus@11', 'jest@30', 'ts-jest@29', '@types/jest@30'],
    test: ['node_modules/.bin/jest', '--detectOpenHandles'],
    resolutions: [[], ['--module', 'nodenext']],
  },
};

const BIN = 'node_modules/.bin/service-bus-binder';
const TSC = 'node_modules/.bin/tsc';
const INSTALL = ['npm', 'install', '--no-audit', '--no-fund', '--loglevel=warn'];
/** As a variable, so that it also reaches the npm that builds a git dependency. */
const FROM_CACHE = { env: { npm_config_prefer_offline: 'true' }, minutes: 10 };
const LOOPBACK_ONLY = { NODE_OPTIONS: '--import ./dist/loopback-only.js' };
/** Less than the minute for which a forgotten timer of the Azure SDK holds a process. */
const EXITS_SOON = { env: LOOPBACK_ONLY, minutes: 0.75 };
const INVOICE = '{"order":"A-1","amount":120}\n';
/** npm points out the `prepare` script, which git installs need, of a package that does not come from a registry. */
const PREPARE_NOTICE =
  /^npm warn install-scripts 1 package .+\n.+ nestjs-service-bus-binder@\S+ \(prepare: [^;\n]+\)\n(npm warn install-scripts.*\n)+/m;
/** These are about the caller's own npm settings. */
const OWN_SETTINGS_NOTICE = /^npm warn Unknown (env|user|global) config .+/gm;

const manifestOf = (folder) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
const own = manifestOf('.');

export async function checkApplication(name, source, folder) {
  for (const part of ['app', name]) cpSync(join('test/package', part), folder, { recursive: true });
  cpSync('test/support/loopback-only.ts', join(folder, 'src/loopback-only.ts'));

  install(folder, source);
  run(folder, [TSC, '-p', 'tsconfig.build.json']);
  passed('compiles with skipLibCheck off');
  runMainJob(folder);
  await withBroker(folder, (connectionString) => runBin(folder, connectionString));
  runTests(folder, APPLICATIONS[name]);
}

function install(folder, source) {
  const output = run(folder, [...INSTALL, source], FROM_CACHE);
  assert(
    !/npm warn/i.test(output.replace(PREPARE_NOTICE, '').replace(OWN_SETTINGS_NOTICE, '')),
    `The install is not quiet:\n${output}`,
  );
  for (const peer of Object.keys(own.peerDependenciesMeta)) {
    assert(!existsSync(join(folder, 'node_modules', peer)), `The optional peer ${peer} was installed.`);
  }
  const versions = ['@nestjs/core', '@nestjs/config', '@azure/service-bus', 'typescript'].map(
    (name) => `${name} ${manifestOf(join(folder, 'node_modules', name)).version}`,
  );
  passed(`installs quietly, with no optional peer (${versions.join(', ')})`);
}

async function withBroker(folder, use) {
  const options = { cwd: folder, env: { ...environment, ...LOOPBACK_ONLY }, stdio: ['ignore', 'pipe', 'ignore'] };
  const broker = spawn(BIN, ['local', '--port', '0'], options);
  const exited = once(broker, 'exit');
  try {
    const { value } = await createInterface(broker.stdout)[Symbol.asyncIterator]().next();
    assert(value?.startsWith('Endpoint='), `${BIN} local printed no connection string.`);
    use(value);
  } finally {
    broker.kill();
    await exited;
  }
}

function runMainJob(folder) {
  for (const preload of [[], ['--import', 'reflect-metadata']]) {
    const output = run(folder, ['node', ...preload, 'dist/main.js'], EXITS_SOON);
    assert.equal(output, `${INVOICE}true true\n`);
  }
  passed('does the main job and exits by itself, with reflect-metadata loaded last or first');
}

function runBin(folder, connectionString) {
  const options = { env: { ...LOOPBACK_ONLY, SERVICE_BUS_CONNECTION_STRING: connectionString }, minutes: 1 };
  const module = ['--module', 'dist/app.module.js'];

  assert.equal(run(folder, [BIN, '--version']).trim(), own.version);
  run(folder, [BIN, 'plan', ...module], { ...options, exitCodes: [2] });
  assert.equal(run(folder, ['node', 'dist/main.js'], options), INVOICE);
  run(folder, [BIN, 'plan', ...module], options);
  assert.match(run(folder, [BIN, 'export', '--format', 'bicep', ...module], options), /DuplicateDetection: true/);
  passed('runs the bin: local, plan before and after the job, and export with the customizer');
}

function runTests(folder, { testTools, test, resolutions }) {
  run(folder, [...INSTALL, '--save-dev', ...testTools], FROM_CACHE);
  const output = run(folder, test);
  assert(!/open handle/i.test(output), output);
  passed(`passes its tests (${/Tests:? +(.+)/.exec(output)[1]})`);

  // The types of Terminus and of the test runners name packages that are not installed. Those faults are theirs.
  const isTheirs = (line) => line.startsWith('node_modules/') && !line.startsWith(`node_modules/${own.name}/`);
  for (const flags of resolutions) {
    const lines = run(folder, [TSC, '--outDir', 'out', '--rootDir', '.', ...flags], { exitCodes: [0, 1, 2] }).split(
      '\n',
    );
    const faults = lines.filter((line) => /^\S/.test(line) && !isTheirs(line));
    assert(faults.length === 0, faults.join('\n'));
  }
  passed('type-checks its tests and every entry point');

  assert.equal(run(folder, ['node', 'out/test/exits.js'], EXITS_SOON), INVOICE);
  passed('exits by itself after closing a harness');
}
