// Holds lib/ to its import order. The linter's rule would need the order repeated for each folder, and cannot tell
// `import` from `await import()`.
import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import ts from 'typescript';

const LEAVES = ['errors', 'time', 'units', 'filter', 'codec', 'telemetry', 'plain-http'];
const ENGINES = ['entities', 'config', 'topology', 'connection', 'provisioning', 'producer', 'consumer', 'runtime'];
const WITH_NEST = ['module', 'testing', 'terminus', 'cli'];
/** A folder imports only from those before it. local/ stands apart, and imports only leaves. */
const ORDER = [...LEAVES, ...ENGINES, 'operations', ...WITH_NEST, 'index.ts'];
/** Heavy or optional, so loaded on first use. */
const LAZY_PACKAGES = ['@azure/arm-servicebus', '@azure/identity', '@nestjs/testing', 'ws'];

const { dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
const folderOf = (file) => file.split('/')[0];
const isCore = (file) => file.startsWith('local/core/');

/** `kind` is `type`, `lazy` or `eager`. */
function importsOf(source) {
  const found = [];
  const add = (literal, kind) => {
    if (!literal || !ts.isStringLiteralLike(literal)) return;
    const { line } = source.getLineAndCharacterOfPosition(literal.getStart(source));
    found.push({ specifier: literal.text, kind, line: line + 1 });
  };
  (function visit(node) {
    if (ts.isImportDeclaration(node) || ts.isExportDeclaration(node)) {
      add(node.moduleSpecifier, node.isTypeOnly || node.importClause?.isTypeOnly ? 'type' : 'eager');
    } else if (ts.isImportTypeNode(node)) {
      add(node.argument.literal, 'type');
    } else if (ts.isCallExpression(node) && /^(import|requirePackage)$/.test(node.expression.getText(source))) {
      add(node.arguments[0], 'lazy');
    }
    ts.forEachChild(node, visit);
  })(source);
  return found;
}

function fileFault(file, { specifier, kind }) {
  const target = posix.join(posix.dirname(file), specifier);
  const [from, to] = [folderOf(file), folderOf(target)];
  if (isCore(file) && to === 'local' && !isCore(target)) return 'local/core knows no protocol.';
  if (from === to) return undefined;
  if (from === 'local') return LEAVES.includes(to) ? undefined : 'local imports only leaves.';
  if (to === 'local') {
    if (LEAVES.includes(from)) return 'A leaf cannot import local.';
    return kind === 'eager' && from !== 'testing' ? 'Load local with await import().' : undefined;
  }
  const isEarlier = ORDER.includes(to) && ORDER.indexOf(to) < ORDER.indexOf(from);
  return isEarlier ? undefined : `${to} does not come before ${from}.`;
}

function packageFault(file, { specifier, kind }) {
  const [name] = /^(@[^/]+\/)?[^/]+/.exec(specifier);
  const from = folderOf(file);
  if (isCore(file) && /^(rhea|ws|fast-xml-parser|@azure\/.+|node:(net|tls|https?|http2))$/.test(name)) {
    return 'local/core knows no protocol.';
  }
  if (name.startsWith('node:')) return undefined;
  if (name.startsWith('@nestjs/') && !WITH_NEST.includes(from)) return `Only ${WITH_NEST.join(', ')} import Nest.`;
  if (name === '@nestjs/terminus' && from !== 'terminus') return 'Only terminus imports this optional peer.';
  if (kind === 'eager' && LAZY_PACKAGES.includes(name)) return 'Load it with await import().';
  return name in dependencies || name in peerDependencies ? undefined : 'It is not a dependency or a peer.';
}

const files = readdirSync('lib', { recursive: true })
  .map((file) => file.replaceAll('\\', '/'))
  .filter((file) => /\.c?ts$/.test(file));
const faults = files.flatMap((file) => {
  if (![...ORDER, 'local'].includes(folderOf(file))) return `lib/${file}: Give its folder a place in the order.`;
  const source = ts.createSourceFile(file, readFileSync(`lib/${file}`, 'utf8'), ts.ScriptTarget.Latest);
  return importsOf(source).flatMap((each) => {
    const fault = (each.specifier.startsWith('.') ? fileFault : packageFault)(file, each);
    return fault ? `lib/${file}:${each.line}: ${each.specifier}: ${fault}` : [];
  });
});

console.log(faults.join('\n') || `The imports of ${files.length} files are in order.`);
process.exitCode = faults.length > 0 ? 1 : 0;
