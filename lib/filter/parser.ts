import {
  type ArithmeticOperator,
  type ComparisonOperator,
  type Expression,
  type Filter,
  type FilterNode,
  isFilter,
  isInt64,
  isReference,
  type Reference,
} from './ast.js';
import type { Dialect } from './dialect.js';
import { likeFault } from './like.js';
import { readJmsProperty, readSqlProperty } from './names.js';
import { selectorTypeFault } from './selector-types.js';
import { Cursor, readNumber, type Token } from './tokens.js';

/**
 * Recursive descent over both dialects. A parenthesis may hold a condition or a value, so each rule
 * returns either, and the operator that takes the result checks which it got.
 */
export class Parser {
  readonly cursor: Cursor;
  readonly #jms: boolean;
  readonly #offsets = new Map<FilterNode, number>();
  readonly #spellings = new Map<string, string>();

  constructor(text: string, dialect: Dialect) {
    this.cursor = new Cursor(text, dialect);
    this.#jms = dialect.jms;
  }

  /** The whole text, as one condition. */
  filter(): Filter {
    const node = this.#disjunction();
    if (this.cursor.peek().kind !== 'end') this.cursor.expected('an operator or the end');
    return this.#asFilter(node);
  }

  expression(): Expression {
    return this.#asExpression(this.#sum());
  }

  /** Where a node begins in the text. */
  offsetOf(node: FilterNode): number {
    return this.#offsets.get(node) ?? 0;
  }

  #disjunction(): FilterNode {
    return this.#junction('or', () => this.#junction('and', () => this.#negation()));
  }

  #junction(kind: 'and' | 'or', operand: () => FilterNode): FilterNode {
    let left = operand();
    while (this.cursor.accept(kind.toUpperCase())) {
      left = this.#at(this.offsetOf(left), { kind, left: this.#asFilter(left), right: this.#asFilter(operand()) });
    }
    return left;
  }

  #negation(): FilterNode {
    const { offset } = this.cursor.peek();
    if (!this.cursor.accept('NOT')) return this.#predicate();
    const operand = this.cursor.nested(offset, () => this.#negation());
    return this.#at(offset, { kind: 'not', operand: this.#asFilter(operand) });
  }

  #predicate(): FilterNode {
    const { cursor } = this;
    const { offset } = cursor.peek();
    const left = this.#sum();
    const operator = cursor.accept('=', '<>', '<', '<=', '>', '>=');
    if (operator) return this.#compare(operator, this.#asExpression(left), this.expression());
    if (cursor.accept('IS')) {
      const negated = cursor.accept('NOT') !== undefined;
      cursor.expect('NULL');
      return this.#at(offset, { kind: 'null', negated, operand: this.#asReference(left) });
    }
    const negated = cursor.accept('NOT') !== undefined;
    if (cursor.accept('IN')) return this.#at(offset, this.#in(this.#asExpression(left), negated));
    if (cursor.accept('LIKE')) return this.#at(offset, this.#like(this.#asExpression(left), negated));
    if (cursor.accept('BETWEEN')) return this.#at(offset, this.#between(this.#asExpression(left), negated));
    if (cursor.peek().kind === 'word' && cursor.peek().text.toUpperCase() === 'BETWEEN') {
      cursor.fail(cursor.peek().offset, 'Service Bus SQL has no BETWEEN; write a >= 1 AND a <= 2, or use a selector');
    }
    return negated ? cursor.expected(this.#jms ? 'IN, LIKE or BETWEEN' : 'IN or LIKE') : left;
  }

  #compare(operator: ComparisonOperator, left: Expression, right: Expression): Filter {
    return this.#at(this.offsetOf(left), { kind: 'comparison', operator, left, right });
  }

  #in(operand: Expression, negated: boolean): Filter {
    this.cursor.expect('(');
    const list = [this.expression()];
    while (this.cursor.accept(',')) list.push(this.expression());
    this.cursor.expect(')');
    return { kind: 'in', negated, operand, list };
  }

  #like(operand: Expression, negated: boolean): Filter {
    const pattern = this.expression();
    const escape = this.cursor.accept('ESCAPE') && this.expression();
    const fault = likeFault(this.#literalText(pattern) ?? '', escape && this.#literalText(escape));
    if (fault) this.cursor.fail(this.offsetOf(escape ?? pattern), fault);
    return { kind: 'like', negated, operand, pattern, ...(escape && { escape }) };
  }

  #literalText(expression: Expression): string | undefined {
    if (expression.kind !== 'constant') return undefined;
    if (typeof expression.value === 'string') return expression.value;
    return this.cursor.fail(this.offsetOf(expression), 'LIKE and ESCAPE take text; put this in single quotes');
  }

  #between(operand: Expression, negated: boolean): Filter {
    const left = this.#compare(negated ? '<' : '>=', operand, this.expression());
    this.cursor.expect('AND');
    const right = this.#compare(negated ? '>' : '<=', operand, this.expression());
    return { kind: negated ? 'or' : 'and', left, right };
  }

  #sum(): FilterNode {
    return this.#arithmetic(['+', '-'], () => this.#arithmetic(['*', '/', '%'], () => this.#signed()));
  }

  #arithmetic(operators: ArithmeticOperator[], operand: () => FilterNode): FilterNode {
    let node = operand();
    for (let operator; (operator = this.cursor.accept(...operators));) {
      const left = this.#asExpression(node);
      node = this.#at(this.offsetOf(left), {
        kind: 'arithmetic',
        operator,
        left,
        right: this.#asExpression(operand()),
      });
    }
    return node;
  }

  #signed(): FilterNode {
    const { cursor } = this;
    const { offset } = cursor.peek();
    const operator = cursor.accept('+', '-');
    if (!operator) return this.#at(offset, this.#primary(cursor.next()));
    // The sign belongs to the literal, or the least Int64 could not be written.
    if (cursor.peek().kind === 'number') return this.#at(offset, this.#number(cursor.next(), operator));
    const operand = this.#asExpression(cursor.nested(offset, () => this.#signed()));
    return this.#at(offset, { kind: 'sign', operator, operand });
  }

  #primary(token: Token): FilterNode {
    const { cursor } = this;
    const { kind, text, offset } = token;
    if (kind === 'string') return { kind: 'constant', value: text };
    if (kind === 'number') return this.#number(token, '+');
    if (kind === 'parameter' && !this.#jms) return { kind: 'parameter', name: text };
    if (kind === 'word' && cursor.accept('(')) return this.#call(token);
    if (kind === 'word' || kind === 'quoted') {
      return this.#jms ? readJmsProperty(cursor, token, this.#spellings) : readSqlProperty(cursor, token);
    }
    switch (text) {
      case '(':
        return this.#enclosed(offset);
      case 'TRUE':
      case 'FALSE':
        return { kind: 'constant', value: text === 'TRUE' };
      case 'NULL':
        if (this.#jms) cursor.fail(offset, 'nothing equals NULL or differs from it; write IS NULL or IS NOT NULL');
        return { kind: 'constant', value: null };
      case 'EXISTS':
        cursor.expect('(');
        return { kind: 'exists', operand: this.#asReference(this.#enclosed(offset)) };
      default:
        return cursor.expected('a name or a value', token);
    }
  }

  #enclosed(offset: number): FilterNode {
    const node = this.cursor.nested(offset, () => this.#disjunction());
    this.cursor.expect(')');
    return node;
  }

  #call({ text, offset }: Token): Expression {
    if (this.#jms)
      this.cursor.fail(offset, 'selectors have no functions; compare the header itself, or use a SQL rule');
    if (/^(?:p|property)$/i.test(text)) return { kind: 'lookup', name: this.#asExpression(this.#enclosed(offset)) };
    if (!/^newid$/i.test(text)) this.cursor.fail(offset, 'there is no such function; use newid(), property() or p()');
    this.cursor.expect(')');
    return { kind: 'newid' };
  }

  #number({ text, offset }: Token, sign: '+' | '-'): Expression {
    const magnitude =
      readNumber(text, this.cursor.dialect) ??
      this.cursor.fail(offset, 'this is not a number; write it like 57 or 7.5E3, or put text in single quotes');
    const value = sign === '-' ? -magnitude : magnitude;
    if (typeof value === 'bigint' ? !isInt64(value) : !Number.isFinite(value)) {
      this.cursor.fail(offset, 'this number does not fit in 64 bits; compare it as text, in single quotes');
    }
    return { kind: 'constant', value };
  }

  #asFilter(node: FilterNode): Filter {
    if (isFilter(node)) return node;
    const offset = this.offsetOf(node);
    // JMS takes a boolean as a condition; Service Bus needs it compared.
    if (this.#jms && node.kind === 'user') return this.#compare('=', node, { kind: 'constant', value: true });
    if (this.#jms && node.kind === 'constant' && typeof node.value === 'boolean') {
      const one = this.#at(offset, { kind: 'constant', value: 1n });
      return this.#compare('=', one, { kind: 'constant', value: node.value ? 1n : 0n });
    }
    return this.cursor.fail(offset, "this is a value, not a condition; compare it, as in region = 'EU'");
  }

  #asExpression(node: FilterNode): Expression {
    if (!isFilter(node)) return node;
    return this.cursor.fail(this.offsetOf(node), 'this is a condition, not a value; combine it with AND, OR or NOT');
  }

  #asReference(node: FilterNode): Reference {
    if (isReference(node)) return node;
    return this.cursor.fail(this.offsetOf(node), 'only a property can be tested for presence; name one');
  }

  #at<Node extends FilterNode>(offset: number, node: Node): Node {
    const fault = this.#jms ? selectorTypeFault(node) : undefined;
    if (fault) this.cursor.fail(offset, fault);
    this.#offsets.set(node, offset);
    return node;
  }
}
