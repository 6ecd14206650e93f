import { type Action, type Filter, type Statement, WRITABLE_SYSTEM_PROPERTIES } from './ast.js';
import { SQL_ACTION, SQL_FILTER } from './dialect.js';
import { readSqlProperty } from './names.js';
import { Parser } from './parser.js';

const MAX_STATEMENTS = 32;

/** Parses a filter in Service Bus SQL. Throws INVALID_FILTER, with the position and the cure. */
export function parseSqlFilter(text: string): Filter {
  return new Parser(text, SQL_FILTER).filter();
}

/** Parses a rule's action: SET and REMOVE statements. Throws INVALID_FILTER. */
export function parseSqlAction(text: string): Action {
  const parser = new Parser(text, SQL_ACTION);
  const { cursor } = parser;
  const statements: Statement[] = [];
  do {
    if (statements.length === MAX_STATEMENTS) {
      cursor.fail(cursor.peek().offset, `an action holds at most ${MAX_STATEMENTS} statements; remove some`);
    }
    statements.push(readStatement(parser));
    cursor.accept(';');
  } while (cursor.peek().kind !== 'end');
  return statements;
}

function readStatement(parser: Parser): Statement {
  const { cursor } = parser;
  const verb = cursor.next();
  if (verb.kind !== 'word' || !/^(?:set|remove)$/i.test(verb.text)) cursor.expected('SET or REMOVE', verb);
  const first = cursor.next();
  const target = readSqlProperty(cursor, first);
  if (verb.text.toUpperCase() === 'REMOVE') {
    if (target.kind === 'sys') cursor.fail(first.offset, 'a system property cannot be removed; SET it instead');
    return { kind: 'remove', name: target.name };
  }
  if (target.kind === 'sys' && !WRITABLE_SYSTEM_PROPERTIES.has(target.name)) {
    cursor.fail(first.offset, `only the service sets sys.${target.name}; set a user property instead`);
  }
  cursor.expect('=');
  return { kind: 'set', target, value: parser.expression() };
}
