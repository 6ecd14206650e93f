import type { Duplex } from 'node:stream';
import { type Access, pathOf } from '../core/access.js';
import { type Addressee, follow } from '../core/address.js';
import type { Entity } from '../core/entity.js';
import type { Checkpoint } from '../core/faults.js';
import type { Namespace } from '../core/namespace.js';
import { Claims } from './claims.js';
import { toAmqpError } from './errors.js';
import { ManagementNode } from './management.js';
import { ReceivingLink, storeOf } from './receiving.js';
import { Requests } from './requests.js';
import { serveSender } from './sending.js';
import { Connection, type ConnectionServer, IDLE_TIMEOUT } from './wire/connection.js';
import { IncomingLink, type Link, OutgoingLink } from './wire/links.js';
import { AmqpError } from './wire/values.js';

const MANAGEMENT_NODE = /\/\$management$/i;
const SECOND = 1000;
const IDLE_CHECK_INTERVAL = 10 * SECOND;
const TOKEN_DUE = 20 * SECOND;
const LONGEST_IDLE_LINK = 600 * SECOND;
const LONGEST_WITHOUT_LINKS = 300 * SECOND;

export interface AmqpContext {
  readonly namespace: Namespace;
  readonly access: Access;
  readonly checkpoint: Checkpoint;
}

/** A link to an entity. */
export interface Attachment {
  readonly link: Link;
  readonly role: 'sender' | 'receiver' | 'management';
  readonly entity: Entity;
  /** Closes the link if its token or its entity no longer allows it. */
  readonly review: () => void;
  idleFor: number;
}

/** One client's connection, as Service Bus sees it: the tokens that it has put, and its links to entities. */
export class Client implements ConnectionServer {
  readonly maxFrameSize: number;
  readonly connection: Connection;
  readonly attachments = new Map<Link, Attachment>();
  readonly #claims: Claims;
  readonly #requests = new Requests();
  readonly #idleCheck = setInterval(() => this.#checkIdleness(), IDLE_CHECK_INTERVAL);
  #silentFor = 0;
  #withoutLinksFor = 0;

  constructor(
    stream: Duplex,
    private readonly context: AmqpContext,
    private readonly onClosed: () => void,
  ) {
    const { namespace, access, checkpoint } = context;
    this.maxFrameSize = (namespace.tier === 'Premium' ? 1024 : 256) * 1024;
    this.#claims = new Claims(
      access,
      checkpoint,
      (audience) => this.#follow(audience),
      () => this.attachments.forEach(({ review }) => review()),
    );
    this.connection = new Connection(stream, this);
  }

  signIn(keyName: string, key: string): boolean {
    return this.#claims.signIn(keyName, key);
  }

  attach(link: IncomingLink | OutgoingLink): void {
    const path = pathOf(link.address);
    closeOnRefusal(link, () => {
      if (path === '$cbs') this.#attachToClaims(link);
      else if (MANAGEMENT_NODE.test(path)) this.#attachToManagement(link, path);
      else if (link instanceof IncomingLink) this.#attachSender(link, path);
      else this.#attachReceiver(link, path);
    });
  }

  answersClose(link?: Link): boolean {
    return this.context.checkpoint.admits('close', link && pathOf(link.address));
  }

  closed(): void {
    clearInterval(this.#idleCheck);
    this.#claims.close();
    this.onClosed();
  }

  #attachToClaims(link: IncomingLink | OutgoingLink): void {
    if (link instanceof IncomingLink) return this.#requests.serveRequests(link, this.#claims);
    link.onClosed = () => this.#requests.forget(link);
    this.#requests.serveReplies(link);
  }

  #attachToManagement(link: IncomingLink | OutgoingLink, path: string): void {
    const { namespace, checkpoint } = this.context;
    const authorize = (): void => this.#claims.require(['Listen', 'Send'], path);
    authorize();
    const addressee = this.#follow(link.address);
    this.#keep(
      link,
      'management',
      addressee.entity,
      authorize,
      () => link instanceof OutgoingLink && this.#requests.forget(link),
    );
    if (link instanceof OutgoingLink) return this.#requests.serveReplies(link);
    const node = new ManagementNode(namespace, addressee, checkpoint, (right) => this.#claims.require([right], path));
    this.#requests.serveRequests(link, node);
  }

  #attachSender(link: IncomingLink, path: string): void {
    const authorize = (): void => this.#claims.require(['Send'], path);
    authorize();
    const addressee = this.#follow(link.address);
    this.#keep(link, 'sender', addressee.entity, authorize);
    serveSender(link, addressee, this.context.checkpoint);
  }

  #attachReceiver(link: OutgoingLink, path: string): void {
    this.#claims.require(['Listen'], path);
    const store = storeOf(this.#follow(link.address));
    const receiving = new ReceivingLink(link, store, this.context.checkpoint);
    const check = (): void => {
      this.#claims.require(['Listen'], path);
      store.checkCanReceive();
    };
    this.#keep(link, 'receiver', store.entity, check, () => receiving.close());
    receiving.open();
  }

  #follow(address: string): Addressee {
    return follow(this.context.namespace, pathOf(address).replace(MANAGEMENT_NODE, ''), address);
  }

  #keep(link: Link, role: Attachment['role'], entity: Entity, check: () => void, onClosed?: () => void): void {
    const review = (): void =>
      closeOnRefusal(link, () => {
        entity.checkExists();
        check();
      });
    this.attachments.set(link, { link, role, entity, review, idleFor: 0 });
    entity.watchers.add(review);
    this.#withoutLinksFor = 0;
    link.onClosed = () => {
      this.attachments.delete(link);
      entity.watchers.delete(review);
      onClosed?.();
    };
  }

  /** Counts checks, not time, so that a pause in a debugger costs no connection. */
  #checkIdleness(): void {
    for (const attachment of this.attachments.values()) {
      const { link, role } = attachment;
      const isInUse = link.used || (role === 'receiver' && (link as OutgoingLink).sendable);
      link.used = false;
      attachment.idleFor = isInUse ? 0 : attachment.idleFor + IDLE_CHECK_INTERVAL;
      if (attachment.idleFor >= LONGEST_IDLE_LINK) {
        link.close(new AmqpError('amqp:link:detach-forced', 'The link was idle for 10 minutes.'));
      }
    }
    this.#silentFor = this.connection.used ? 0 : this.#silentFor + IDLE_CHECK_INTERVAL;
    this.connection.used = false;
    if (this.attachments.size === 0) this.#withoutLinksFor += IDLE_CHECK_INTERVAL;
    const allowed = this.#claims.isKnown ? LONGEST_WITHOUT_LINKS : TOKEN_DUE;
    if (this.#withoutLinksFor >= allowed || this.#silentFor >= IDLE_TIMEOUT) {
      this.connection.close(new AmqpError('amqp:connection:forced', 'The connection was inactive for too long.'));
    }
  }
}

function closeOnRefusal(link: Link, action: () => void): void {
  try {
    action();
  } catch (error) {
    link.close(toAmqpError(error));
  }
}
