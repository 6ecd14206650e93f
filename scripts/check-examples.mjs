// Compiles every ```ts block of README.md and docs/ as a file of its own, against dist/. Run `npm run build` first.
import { readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import ts from 'typescript';

const BLOCK = /^[ >]*(`{3,})(?:ts|typescript)\b.*\n([^]*?)^[ >]*\1/gm;

const docs = readdirSync('docs', { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.md'));
const examples = new Map();
for (const page of ['README.md', ...docs.map((name) => `docs/${name}`)]) {
  const text = readFileSync(page, 'utf8');
  for (const { 2: code, index } of text.matchAll(BLOCK)) {
    const line = text.slice(0, index).split('\n').length;
    // Blank lines in front make the compiler's line numbers those of the page.
    examples.set(resolve(`${page}@${line}.ts`).replaceAll('\\', '/'), '\n'.repeat(line) + code);
  }
}

// Without `paths`, the package's name resolves through its `exports`, as it does for a user.
const { compilerOptions } = ts.readConfigFile('tsconfig.json', (file) => ts.sys.readFile(file)).config;
const settings = { ...compilerOptions, paths: undefined, noUnusedLocals: false };
const { options } = ts.convertCompilerOptionsFromJson(settings, '.');
const host = ts.createCompilerHost(options);
host.readFile = (file) => examples.get(file) ?? ts.sys.readFile(file);
const faults = ts.getPreEmitDiagnostics(ts.createProgram([...examples.keys()], options, host));

console.log(ts.formatDiagnostics(faults, host).replaceAll(/@\d+\.ts/g, '') || `${examples.size} examples compile.`);
process.exitCode = faults.length > 0 || examples.size === 0 ? 1 : 0;
