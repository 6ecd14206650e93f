import type { ServiceBusClient } from '@azure/service-bus';

// The one place that reaches below the SDK's public API. That API neither tells of a lost connection, nor can end a
// dead one: closing it raises an unhandled rejection a minute later, which ends the process. Nothing here is for speed,
// and nothing here changes what goes on the wire. Should these fields go, calls and probes still meet their deadlines.

interface LossEvent {
  readonly error?: Error;
  readonly connection?: { readonly error?: { readonly description?: string } };
}

interface Internals {
  readonly _connectionContext?: {
    wasConnectionCloseCalled: boolean;
    isConnectionClosing(): boolean;
    readyToOpenLink(): Promise<void>;
    readonly connection?: {
      on(event: 'disconnected' | 'connection_close', listener: (event: LossEvent) => void): void;
      readonly _connection?: { readonly socket?: unknown; abort_socket?(socket: unknown): void };
    };
  };
}

/** Calls back when the client's first connection fails, is cut, or is closed by the broker. */
export function onConnectionLost(client: ServiceBusClient, callback: (cause: string | undefined) => void): void {
  const listener = ({ error, connection }: LossEvent): void =>
    callback(connection?.error?.description ?? (error?.message || (error as NodeJS.ErrnoException | undefined)?.code));
  const connection = (client as unknown as Internals)._connectionContext?.connection;
  connection?.on('disconnected', listener);
  connection?.on('connection_close', listener);
}

/** Fails the links that have yet to open. One of them would open the connection again, and a timer of the SDK then throws. */
export function seal(client: ServiceBusClient): void {
  const context = (client as unknown as Internals)._connectionContext;
  if (!context) return;
  context.isConnectionClosing = (): boolean => true;
  context.readyToOpenLink = (): Promise<void> => Promise.resolve();
}

/** Ends the client's socket at once. What was pending on it then ends too. */
export function sever(client: ServiceBusClient): void {
  const context = (client as unknown as Internals)._connectionContext;
  if (!context) return;
  context.wasConnectionCloseCalled = true;
  const amqp = context.connection?._connection;
  if (amqp?.socket) amqp.abort_socket?.(amqp.socket);
}
