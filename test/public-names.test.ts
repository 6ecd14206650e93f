import { readFileSync } from 'node:fs';
import { posix } from 'node:path';
import ts from 'typescript';
import { describe, expect, it } from 'vitest';

const manifest = JSON.parse(readFileSync('package.json', 'utf8')) as { name: string; exports: object };
const entryPoints = Object.keys(manifest.exports)
  .filter((path) => !path.endsWith('.json'))
  .map((path) => ({ name: posix.join(manifest.name, path), file: posix.join('lib', path, 'index.ts') }));

// Names and comments need only lib/ itself, so packages are left unread.
const sources = ts.sys.readDirectory('lib', ['.ts']);
const program = ts.createProgram(sources, { module: ts.ModuleKind.NodeNext, noResolve: true, noLib: true, types: [] });
const checker = program.getTypeChecker();

const KINDS = [
  [ts.SymbolFlags.Class, 'class'],
  [ts.SymbolFlags.Function, 'function'],
  [ts.SymbolFlags.Variable, 'const'],
  [ts.SymbolFlags.Interface, 'interface'],
  [ts.SymbolFlags.TypeAlias, 'type'],
] as const;

function publicNames(file: string) {
  const module = checker.getSymbolAtLocation(program.getSourceFile(file)!)!;
  return checker.getExportsOfModule(module).map((exported) => {
    const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
    const isTypeOnly = exported.declarations!.some(ts.isTypeOnlyImportOrExportDeclaration);
    const kind = KINDS.find(([flag]) => symbol.flags & flag)?.[1] ?? 'other';
    return {
      name: exported.name,
      kind: isTypeOnly && symbol.flags & ts.SymbolFlags.Value ? `type of ${kind}` : kind,
      hasDoc: symbol.getDocumentationComment(checker).length > 0,
    };
  });
}

describe('public names', () => {
  it('are those of the snapshot, which `npx vitest run test/public-names -u` renews', async () => {
    const lines = entryPoints.flatMap(({ name, file }) => [
      name,
      ...publicNames(file)
        .map((each) => `  ${each.name}: ${each.kind}`)
        .sort(),
    ]);
    await expect(`${lines.join('\n')}\n`).toMatchFileSnapshot('public-names.txt');
  });

  it.each(entryPoints)('of $name all have TSDoc', ({ file }) => {
    expect(publicNames(file).flatMap(({ name, hasDoc }) => (hasDoc ? [] : name))).toEqual([]);
  });
});
