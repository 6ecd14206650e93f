import { findSystemProperty, type Property, SYSTEM_PROPERTIES, type SystemProperty } from './ast.js';
import type { Cursor, Token } from './tokens.js';

const JMS_HEADERS = new Map<string, SystemProperty>([
  ['JMSMessageID', 'MessageId'],
  ['JMSCorrelationID', 'CorrelationId'],
  ['JMSType', 'Label'],
  ['JMSXGroupID', 'SessionId'],
]);

/** Reads a property in Service Bus SQL, whose first token has been taken. */
export function readSqlProperty(cursor: Cursor, first: Token): Property {
  const scope = first.kind === 'word' && cursor.accept('.') ? first.text.toLowerCase() : undefined;
  if (scope !== undefined && scope !== 'sys' && scope !== 'user') {
    cursor.fail(first.offset, 'the scopes are sys and user; put a name with a dot in brackets, as in [order.region]');
  }
  const token = scope === undefined ? first : cursor.next();
  if ((token.kind !== 'word' && token.kind !== 'quoted') || token.text === '') cursor.expected('a name', token);
  if (token.kind === 'word' && !/^\p{L}[\p{L}\p{Nd}_]*$/u.test(token.text)) {
    cursor.fail(token.offset, `put this name in brackets: [${token.text}]`);
  }
  if (scope !== 'sys') return { kind: 'user', name: token.text };

  const name = findSystemProperty(token.text);
  if (name) return { kind: 'sys', name };
  const cure = /^subject$/i.test(token.text) ? 'write sys.Label' : `use one of ${SYSTEM_PROPERTIES.join(', ')}`;
  return cursor.fail(token.offset, `there is no such system property; ${cure}`);
}

/** Reads an identifier of a selector. `spellings` holds the names met so far, by their lower case. */
export function readJmsProperty(cursor: Cursor, token: Token, spellings: Map<string, string>): Property {
  const { kind, text, offset } = token;
  if (kind === 'quoted') {
    cursor.fail(offset, "put text in single quotes, as in 'EU'; a name that needs quoting needs a SQL rule");
  }
  if (cursor.accept('.')) {
    cursor.fail(offset, 'a selector sees headers by plain name, and never the body; a dotted name needs a SQL rule');
  }
  const header = JMS_HEADERS.get(text);
  if (header) return { kind: 'sys', name: header };
  if (text.startsWith('JMS')) {
    const known = [...JMS_HEADERS.keys()].join(', ');
    cursor.fail(offset, `${text} has no counterpart in Service Bus; use ${known} or a header of your own`);
  }
  const earlier = spellings.get(text.toLowerCase()) ?? text;
  if (earlier !== text) {
    cursor.fail(offset, `Service Bus ignores case, so it cannot tell ${text} from ${earlier}; use one spelling`);
  }
  spellings.set(text.toLowerCase(), text);
  return { kind: 'user', name: text };
}
