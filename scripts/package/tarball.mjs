import assert from 'node:assert/strict';
import { cpSync, existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { passed, run } from './run.mjs';

/** Commits a copy of the working tree to a repository of its own and packs that, so this folder is left as it is. */
export function pack(scratch) {
  const copy = join(scratch, 'repository');
  const listed = run('.', ['git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard']);
  const sources = listed.split('\0').filter((file) => existsSync(file));
  for (const file of sources) cpSync(file, join(copy, file));
  const settings = ['user.name=check', 'user.email=check@localhost', 'commit.gpgSign=false'];
  const git = ['git', ...settings.flatMap((setting) => ['-c', setting])];
  for (const command of [['init'], ['add', '.'], ['commit', '-m', 'Copy']]) run(copy, [...git, ...command]);

  symlinkSync(resolve('node_modules'), join(copy, 'node_modules'));
  mkdirSync(join(copy, 'dist/esm'), { recursive: true });
  writeFileSync(join(copy, 'dist/esm/left-by-an-older-build.js'), '');
  run(copy, ['npm', 'pack', '--pack-destination', scratch]);
  const name = readdirSync(scratch).find((file) => file.endsWith('.tgz'));
  return { sources, tarball: join(scratch, name), git: `git+${pathToFileURL(copy).href}` };
}

export function checkTarball({ sources, tarball }) {
  const held = run('.', ['tar', '-tzf', tarball])
    .trim()
    .split('\n')
    .map((file) => file.replace('package/', ''));
  const needed = ['dist/cjs/package.json', ...sources.flatMap(shippedFor)];
  const unneeded = held.filter((file) => !needed.includes(file));
  const missing = needed.filter((file) => !held.includes(file));
  assert.deepEqual({ unneeded, missing }, { unneeded: [], missing: [] });
  passed(`holds the ${held.length} files that users need, and no other`);

  run('.', ['node_modules/.bin/publint', 'run', tarball, '--strict']);
  passed('publint');
  run('.', ['node_modules/.bin/attw', tarball, '--no-definitely-typed']);
  passed('attw');
}

/** What users get for a file of the repository. The command line ships as ESM alone, and without types. */
function shippedFor(file) {
  if (['package.json', 'schema.json', 'README.md', 'CHANGELOG.md', 'LICENSE'].includes(file)) return [file];
  if (!file.startsWith('lib/') || file.endsWith('tsconfig.json')) return [];
  const path = file.slice('lib/'.length);
  const script = path.replace(/\.(c?)ts$/, '.$1js');
  if (path.startsWith('cli/')) return [`dist/esm/${script}`];
  const types = path.replace(/\.(c?)ts$/, '.d.$1ts');
  return ['esm', 'cjs'].flatMap((format) => [`dist/${format}/${script}`, `dist/${format}/${types}`]);
}
