// What the page and the server say to each other. Types only, with no imports: both sides compile this file.

export type Kind = 'queue' | 'topic' | 'subscription';

export interface Address {
  readonly kind: Kind;
  readonly name: string;
  /** The topic of a subscription. */
  readonly topic?: string;
}

export interface Counts {
  readonly active: number;
  readonly scheduled: number;
  readonly deadLetters: number;
}

/** A name and its value, both ready to show. */
export type Pair = readonly [name: string, value: string];

/** A queue, a topic or a subscription. It names other entities by their `id`. */
export interface Entity extends Address {
  readonly id: string;
  /** The topic of a subscription, or the subscription that a retry queue serves. */
  readonly parent?: string;
  readonly retryQueue?: string;
  readonly forwardTo?: string;
  readonly forwardDeadLettersTo?: string;
  readonly status: string;
  readonly requiresSession: boolean;
  /** A subscription's rules. An empty list lets no message in. */
  readonly rules?: readonly Pair[];
  readonly properties: readonly Pair[];
  readonly counts: Counts;
}

export interface Overview {
  readonly namespace: string;
  /** Whether it is on this machine, as the embedded broker is. */
  readonly isLocal: boolean;
  readonly entities: readonly Entity[];
  /** Milliseconds since 1970. */
  readonly readAt: number;
  /** Milliseconds after which it is worth asking again. */
  readonly refreshAfter: number;
}

export interface Message {
  readonly sequenceNumber: string;
  readonly enqueuedAt: string;
  readonly title: string;
  /** Why it is a dead letter. */
  readonly description?: string;
  readonly fields: readonly Pair[];
  readonly headers: readonly Pair[];
  readonly body: string;
  /** Says so where `body` is not the whole body as text. */
  readonly bodyNote?: string;
}

export interface MessagePage<Place> {
  readonly messages: readonly Message[];
  /** Where the following page starts. Absent on the last. */
  readonly next?: Place;
}

export interface Reasons {
  readonly reasons: readonly { readonly reason?: string; readonly count: number }[];
  /** Whether every dead letter was counted. */
  readonly complete: boolean;
}

/** One input of the form that creates an entity. */
export interface Field {
  readonly name: string;
  readonly description: string;
  /** What the service does where the field is left empty. */
  readonly fallback?: string;
  readonly choices?: readonly string[];
  readonly notes: readonly string[];
}

export interface Draft {
  readonly body: string;
  readonly contentType?: string;
  readonly subject?: string;
  readonly messageId?: string;
  readonly correlationId?: string;
  readonly sessionId?: string;
  /** A JSON object. */
  readonly headers?: string;
}

/** Each call is a POST of its request, as JSON, to `/api/<name>`. */
export interface Calls {
  overview: { request: { fresh?: boolean }; answer: Overview };
  fields: { request: { kind: 'queue' | 'topic' }; answer: readonly Field[] };
  peek: { request: { entity: Address; from?: string }; answer: MessagePage<string> };
  /** Without `everything`, this and `deadLetters` read only the head of the dead-letter queue. */
  reasons: { request: { entity: Address; everything?: boolean }; answer: Reasons };
  /** Without a `reason`, those that have none. */
  deadLetters: {
    request: { entity: Address; everything?: boolean; reason?: string; skip?: number };
    answer: MessagePage<number>;
  };
  /** Without a `reason`, all. */
  replay: { request: { entity: Address; reason?: string }; answer: { replayed: number; failed: number } };
  send: { request: Draft & { entity: Address }; answer: { messageId?: string } };
  create: {
    request: { kind: 'queue' | 'topic'; name: string; properties: Record<string, string> };
    answer: { id: string };
  };
}

export type CallName = keyof Calls;
