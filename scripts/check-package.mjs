// Packs the working tree, checks the tarball, and uses the package in fresh applications, on the Node that runs this.
// Narrow it with --app nest-11|nest-12 and --from tarball|git, or stop before the installs with --pack-only.
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { APPLICATIONS, checkApplication } from './package/application.mjs';
import { checkTarball, pack } from './package/tarball.mjs';

const CHOICES = { app: Object.keys(APPLICATIONS), from: ['tarball', 'git'] };
const { values } = parseArgs({
  options: {
    app: { type: 'string', multiple: true, default: CHOICES.app },
    from: { type: 'string', multiple: true, default: CHOICES.from },
    'pack-only': { type: 'boolean' },
  },
});
for (const [flag, choices] of Object.entries(CHOICES)) {
  if (values[flag].some((value) => !choices.includes(value))) throw new Error(`--${flag} is ${choices.join(' or ')}.`);
}

const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'check-package-')));
console.log(`Node ${process.version}, in ${scratch}`);

/** Goes on after a failure, so that one run shows them all. */
async function part(title, check) {
  console.log(`\n${title}`);
  try {
    await check();
  } catch (error) {
    console.error(`FAILED: ${error.message}`);
    process.exitCode = 1;
  }
}

const packed = pack(scratch);
await part('The tarball', () => checkTarball(packed));
for (const app of values['pack-only'] ? [] : values.app) {
  for (const from of values.from) {
    await part(`${app}, from ${from}`, () => checkApplication(app, packed[from], join(scratch, `${app}-${from}`)));
  }
}

if (process.exitCode) console.error(`\nFailed. The folders are kept in ${scratch}.`);
else rmSync(scratch, { recursive: true });
