import { resolve } from 'node:path';
import ts from 'typescript';
import { expect, it } from 'vitest';

const PARAMETERS = {
  'order: PayloadOf<typeof schema>': true,
  'order: { id: number }, context: MessageContext': true,
  'order: unknown': true,
  'orders: { id: number }[], contexts: MessageContext[]': true,
  'region: string, order: { id: number }': true,
  '': true,
  'order: { id: string }': false,
  'order: { id: number; more: string }, context: MessageContext': false,
  'orders: string[]': false,
};

it("compiles a handler only if a parameter fits its schema's output", () => {
  const header = `import type { StandardSchemaV1 } from '@standard-schema/spec';
    import { ChannelHandler, type PayloadOf } from '../../lib/module/handler.decorators.js';
    interface MessageContext { readonly messageId: string }
    declare const schema: StandardSchemaV1<{ id: string }, { id: number }>;`.replaceAll('\n', '');
  const lines = Object.keys(PARAMETERS).map(
    (list, n) => `class C${n} { @ChannelHandler('in', { schema }) take(${list}) {} }`,
  );
  const path = resolve('test/module/virtual.ts');
  const options = {
    strict: true,
    experimentalDecorators: true,
    module: ts.ModuleKind.NodeNext,
    types: [],
    noResolve: true,
    lib: ['lib.es5.d.ts'],
  };
  const host = ts.createCompilerHost(options);
  const readFile = host.readFile.bind(host);
  host.readFile = (name) => (resolve(name) === path ? [header, ...lines].join('\n') : readFile(name));

  // Only the files that the signature needs: Nest's and the SDK's types would take seconds to load.
  const needed = ['lib/module/handler.decorators.ts', 'node_modules/@standard-schema/spec/dist/index.d.ts'];
  const program = ts.createProgram([path, ...needed.map((name) => resolve(name))], options, host);
  const file = program.getSourceFile(path)!;
  const refused = program
    .getSemanticDiagnostics(file)
    .map(({ start }) => file.getLineAndCharacterOfPosition(start!).line);
  expect(Object.fromEntries(Object.keys(PARAMETERS).map((list, n) => [list, !refused.includes(n + 1)]))).toEqual(
    PARAMETERS,
  );
  expect(refused).not.toContain(0);
});
