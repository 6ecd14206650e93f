import { type Dialect, invalidFilter } from './dialect.js';

export interface Token {
  readonly kind: 'keyword' | 'symbol' | 'word' | 'quoted' | 'string' | 'number' | 'parameter' | 'end';
  /** Keywords are in upper case; strings and quoted names are without their quotes. */
  readonly text: string;
  readonly offset: number;
}

const TOKEN = new RegExp(
  [
    /(?<space>\s+)/u,
    /(?<string>'(?:[^']|'')*'(?!'))/u,
    /(?<quoted>"(?:[^"]|"")*"(?!")|\[(?:[^\]]|\]\])*\](?!\]))/u,
    // Takes trailing letters too, so that `10px` is one bad number and not a number and a name.
    /(?<number>0[xX]\w*|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]\d)?\w*)/u,
    /(?<word>[\p{L}\p{Nl}\p{Sc}\p{Pc}][\p{L}\p{Nl}\p{Nd}\p{Sc}\p{Pc}\p{Mn}\p{Mc}]*)/u,
    /(?<parameter>@[\p{L}\p{Nd}_]+)/u,
    /(?<symbol><>|<=|>=|!=|==|[=<>+\-*/%(),.;])/u,
  ]
    .map((part) => part.source)
    .join('|'),
  'uy',
);

const KINDS = ['string', 'quoted', 'number', 'word', 'parameter', 'symbol'] as const;

// Rules travel in XML, which drops or rewrites these.
// oxlint-disable-next-line no-control-regex
const LOST_IN_XML = /[\0-\x08\x0b-\x1f\ufffe\uffff\p{Cs}]/u;

const STRAY_CHARACTERS: readonly (readonly [characters: string, reason: string])[] = [
  ["'", "this string is never closed; end it with ', and write '' for a quote inside it"],
  ['"[', "this name is never closed; close it, or put text in single quotes, as in 'EU'"],
  ['‘’“”`', "put text in plain single quotes, as in 'EU'"],
  ['&', 'write AND'],
  ['|', 'write OR'],
  ['!', 'write NOT, or <> for "differs from"'],
];

function tokenize(text: string, dialect: Dialect): Token[] {
  if (text.length > dialect.maxLength) {
    const reason = `it has ${text.length} characters and the limit is ${dialect.maxLength}; split it into several rules`;
    throw invalidFilter(dialect, dialect.maxLength, reason);
  }
  const tokens: Token[] = [];
  for (let offset = 0; offset < text.length; offset = TOKEN.lastIndex) {
    TOKEN.lastIndex = offset;
    const match = TOKEN.exec(text);
    if (!match) {
      const stray = STRAY_CHARACTERS.find(([characters]) => characters.includes(text.charAt(offset)));
      throw invalidFilter(dialect, offset, stray?.[1] ?? 'this character has no meaning outside quotes; remove it');
    }
    const kind = KINDS.find((candidate) => match.groups?.[candidate] !== undefined);
    if (kind) tokens.push(toToken({ kind, text: match[0], offset }, dialect));
  }
  return tokens;
}

function toToken(raw: Token, dialect: Dialect): Token {
  const { kind, text, offset } = raw;
  if (kind === 'string' || kind === 'quoted') {
    const lost = text.search(LOST_IN_XML);
    if (lost >= 0) throw invalidFilter(dialect, offset + lost, 'a rule cannot hold this control character; remove it');
    const quote = text.slice(-1);
    return { kind, text: text.slice(1, -1).replaceAll(quote + quote, quote), offset };
  }
  if (text === '==') throw invalidFilter(dialect, offset, 'write = with one sign');
  if (text === '!=') return { kind, text: '<>', offset };
  const isKeyword = /^[a-z]+$/i.test(text) && dialect.keywords.has(text.toUpperCase());
  return isKeyword ? { kind: 'keyword', text: text.toUpperCase(), offset } : raw;
}

/** The value of a number token, or undefined if it is malformed. Selectors use Java's literals. */
export function readNumber(text: string, dialect: Dialect): bigint | number | undefined {
  if (dialect.jms) {
    const integer = text.replace(/l$/i, '');
    if (/^0\d+$/.test(integer)) return /[89]/.test(integer) ? undefined : BigInt(`0o${integer}`);
    if (/^(?:\d+|0x[\da-f]+)$/i.test(integer)) return BigInt(integer);
  } else if (/^\d+$/.test(text)) {
    return BigInt(text);
  }
  const [, digits, suffix] = /^((?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?)([fd])?$/.exec(text.toLowerCase()) ?? [];
  if (digits === undefined || (suffix && !dialect.jms)) return undefined;
  return suffix === 'f' ? Math.fround(Number(digits)) : Number(digits);
}

/** A parser's place in the tokens. */
export class Cursor {
  readonly #tokens: readonly Token[];
  readonly #end: Token;
  #index = 0;
  #depth = 0;

  constructor(
    text: string,
    readonly dialect: Dialect,
  ) {
    this.#tokens = tokenize(text, dialect);
    this.#end = { kind: 'end', text: '', offset: text.trimEnd().length };
  }

  peek(): Token {
    return this.#tokens[this.#index] ?? this.#end;
  }

  next(): Token {
    return this.#tokens[this.#index++] ?? this.#end;
  }

  /** Steps over the next token if it is one of these keywords or symbols. */
  accept<Text extends string>(...texts: Text[]): Text | undefined {
    const { kind, text } = this.peek();
    const found = kind === 'keyword' || kind === 'symbol' ? texts.find((wanted) => wanted === text) : undefined;
    if (found) this.#index++;
    return found;
  }

  expect(text: string): void {
    if (!this.accept(text)) this.expected(text);
  }

  expected(what: string, token: Token = this.peek()): never {
    const descriptions: Partial<Record<Token['kind'], string>> = {
      end: 'the end',
      string: 'a string',
      quoted: 'a quoted name',
    };
    return this.fail(token.offset, `expected ${what}, but found ${descriptions[token.kind] ?? `"${token.text}"`}`);
  }

  fail(offset: number, reason: string): never {
    throw invalidFilter(this.dialect, offset, reason);
  }

  nested<Result>(offset: number, parse: () => Result): Result {
    const { maxNesting } = this.dialect;
    if (++this.#depth > maxNesting) this.fail(offset, `it nests more than ${maxNesting} levels deep; flatten it`);
    const result = parse();
    this.#depth--;
    return result;
  }
}
