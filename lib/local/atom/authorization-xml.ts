import { randomBytes } from 'node:crypto';
import type { AccessRight, AuthorizationRule } from '../core/descriptions/types.js';
import { child, element, malformed, textElement, type XmlElement } from './xml.js';

export function readAuthorizationRules(rules: XmlElement): AuthorizationRule[] {
  return rules.children.map((rule) => {
    const keyName = child(rule, 'KeyName')?.text;
    if (!keyName) throw malformed('An AuthorizationRule has a KeyName.');
    return {
      keyName,
      primaryKey: child(rule, 'PrimaryKey')?.text || newKey(),
      secondaryKey: child(rule, 'SecondaryKey')?.text || newKey(),
      rights: child(rule, 'Rights')?.children.map(readRight) ?? [],
    };
  });
}

function readRight({ text }: XmlElement): AccessRight {
  if (text === 'Manage' || text === 'Send' || text === 'Listen') return text;
  throw malformed('AccessRights are Manage, Send or Listen.');
}

function newKey(): string {
  return randomBytes(32).toString('base64');
}

export function writeAuthorizationRule({ keyName, primaryKey, secondaryKey, rights }: AuthorizationRule): string {
  const content =
    textElement('ClaimType', 'SharedAccessKey') +
    textElement('ClaimValue', 'None') +
    element('Rights', rights.map((right) => textElement('AccessRights', right)).join('')) +
    textElement('KeyName', keyName) +
    textElement('PrimaryKey', primaryKey) +
    textElement('SecondaryKey', secondaryKey);
  return element('AuthorizationRule', content, 'i:type="SharedAccessAuthorizationRule"');
}
