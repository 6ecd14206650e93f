// Builds dist/esm and dist/cjs side by side. `npm run typecheck` does the checking.
import { execFile } from 'node:child_process';
import { chmodSync, cpSync, existsSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { promisify } from 'node:util';

const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
const compile = (project) => promisify(execFile)(process.execPath, [tsc, '-p', project, '--noCheck']);

await Promise.all([compile('tsconfig.esm.json'), compile('tsconfig.cjs.json')]);
writeFileSync('dist/cjs/package.json', '{ "type": "commonjs" }\n');
// The console's script was compiled with the rest. Its markup and styles go beside it.
cpSync('lib/cli/console/page', 'dist/esm/cli/console/page', {
  recursive: true,
  filter: (path) => !/\.(ts|json)$/.test(path),
});
if (existsSync('dist/esm/cli/main.js')) chmodSync('dist/esm/cli/main.js', 0o755);
