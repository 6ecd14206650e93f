import type { Expression, FilterNode } from './ast.js';

type SelectorType = 'text' | 'number' | 'boolean';

/**
 * JMS makes operands of unlike types false, where Service Bus may dead-letter the message.
 * So what is visibly ill-typed is refused: this gives the reason for one node.
 */
export function selectorTypeFault(node: FilterNode): string | undefined {
  switch (node.kind) {
    case 'sign':
      return allAre('number', [node.operand]) ? undefined : 'a sign needs a number; remove it';
    case 'arithmetic':
      return allAre('number', [node.left, node.right]) ? undefined : 'arithmetic needs numbers; remove the quotes';
    case 'comparison':
      if (node.operator === '=' || node.operator === '<>') return mismatch([node.left, node.right]);
      return allAre('number', [node.left, node.right])
        ? undefined
        : 'only numbers have an order; compare text and booleans with = or <>';
    case 'in':
      return mismatch([node.operand, ...node.list]);
    case 'like':
      if (node.pattern.kind !== 'constant' || (node.escape && node.escape.kind !== 'constant')) {
        return "LIKE and ESCAPE take text in single quotes, as in LIKE 'EU%'";
      }
      return allAre('text', [node.operand]) ? undefined : 'LIKE needs text on its left; name a header there';
    default:
      return undefined;
  }
}

function mismatch(operands: readonly Expression[]): string | undefined {
  const types = new Set(operands.flatMap((operand) => typeOf(operand) ?? []));
  if (types.size < 2) return undefined;
  const subtracts = operands.some((operand) => operand.kind === 'arithmetic' && operand.operator === '-');
  const cure = subtracts ? 'a hyphen subtracts, so a name that has one needs a SQL rule' : 'use one type';
  return `this compares ${[...types].join(' with ')}; ${cure}`;
}

function allAre(type: SelectorType, operands: readonly Expression[]): boolean {
  return operands.every((operand) => (typeOf(operand) ?? type) === type);
}

function typeOf(expression: Expression): SelectorType | undefined {
  if (expression.kind === 'user') return undefined;
  if (expression.kind === 'sys') return 'text';
  if (expression.kind !== 'constant') return 'number';
  if (typeof expression.value === 'string') return 'text';
  return typeof expression.value === 'boolean' ? 'boolean' : 'number';
}
