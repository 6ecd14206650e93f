import {
  type ArgumentsHost,
  BadRequestException,
  type CallHandler,
  Catch,
  Controller,
  createParamDecorator,
  type ExecutionContext,
  Inject,
  Injectable,
  ParseArrayPipe,
  ParseIntPipe,
  Scope,
  SetMetadata,
  UseFilters,
  UseGuards,
  UseInterceptors,
  ValidationPipe,
} from '@nestjs/common';
import { APP_FILTER, APP_GUARD, APP_INTERCEPTOR, APP_PIPE, ContextIdFactory, Reflector, REQUEST } from '@nestjs/core';
import { IsPositive } from 'class-validator';
import {
  ChannelErrorHandler,
  ChannelHandler,
  type MessageContext,
  MessageCtx,
  MessageHeader,
  MessagePayload,
  NonRetryableError,
  outbound,
  SERVICE_BUS_CONTEXT,
} from 'nestjs-service-bus-binder';
import { ServiceBusHarness } from 'nestjs-service-bus-binder/testing';
import { map } from 'rxjs';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { handler, startHarness, testingModule } from '../support/app.js';
import { handleAll, payloadsOf, queues } from './support.js';

const patient = { retry: { attempts: 5 } };
const contextOf = (host: ArgumentsHost) => host.switchToRpc().getContext<MessageContext>();

describe('parameters', () => {
  it('gives each decorated parameter its value, through its pipes', async () => {
    const take = vi.fn();
    const Field = createParamDecorator((name: string, host) => host.switchToRpc().getData()[name]);
    class Orders {
      @ChannelHandler('orders')
      take(
        @MessageHeader('count', ParseIntPipe) count: number,
        @Field('id') id: string,
        @MessageCtx() context: MessageContext,
        @MessagePayload() payload: unknown,
        @MessageHeader() headers: unknown,
        @MessageHeader('constructor') absent: unknown,
      ) {
        take(count, id, context.messageId, payload, headers, absent);
      }
    }
    await handleAll([Orders], [outbound({ id: 'a' }, { messageId: 'm', headers: { count: '3' } })]);
    expect(take.mock.calls).toEqual([[3, 'a', 'm', { id: 'a' }, { count: '3' }, undefined]]);
  });

  it('gives a batch handler arrays', async () => {
    const take = vi.fn();
    class Orders {
      @ChannelHandler('orders')
      take(payloads: number[], contexts: MessageContext[], @MessageHeader('n') headers: number[]) {
        take(payloads, contexts.length, headers);
      }
    }
    const items = [1, 2].map((n) => outbound(n, { headers: { n: n * 10 } }));
    await handleAll([Orders], items, { batch: { maxSize: 2, maxWait: '1m' } });
    expect(take.mock.calls).toEqual([[[1, 2], 2, [10, 20]]]);
  });
});

describe('pipes', () => {
  class OrderDto {
    @IsPositive() quantity!: number;
  }

  it('dead-letters at once what a global ValidationPipe refuses, with or without a decorator', async () => {
    const seen: unknown[] = [];
    class Orders {
      @ChannelHandler('orders', { subject: 'bare' })
      bare(order: OrderDto, _context: MessageContext) {
        seen.push(order);
      }
      @ChannelHandler('orders', { subject: 'decorated' })
      decorated(@MessagePayload() order: OrderDto) {
        seen.push(order);
      }
    }
    const harness = await ServiceBusHarness.create(testingModule(queues(patient), [Orders]).builder, {
      timeout: '20s',
      createApp: (module) => module.createNestApplication().useGlobalPipes(new ValidationPipe({ transform: true })),
    });
    onTestFinished(() => harness.close());
    for (const subject of ['bare', 'decorated'])
      for (const quantity of [-1, 1]) await harness.send('orders', { quantity }, { subject });
    await harness.waitUntilIdle();

    expect(seen).toEqual([expect.any(OrderDto), expect.any(OrderDto)]);
    const refused = { reason: 'InvalidPayload', description: expect.stringContaining('quantity must be a positive') };
    expect(harness.deadLetters('orders')).toMatchObject([refused, refused]);
  });

  describe('on a batch, whose items a ValidationPipe would skip,', () => {
    const batch = { ...patient, batch: { maxSize: 3 } };
    const validation = { provide: APP_PIPE, useClass: ValidationPipe };

    it('stop the start-up, unless the pipe does not apply', async () => {
      const providers = [handler('orders', () => {}), validation];
      await expect(startHarness(queues(batch), providers)).rejects.toThrow('does not check the items of a batch');
      await startHarness(queues({ ...batch, globalEnhancers: [] }), providers);
    });

    it('dead-letter only the item that a ParseArrayPipe refuses', async () => {
      const seen: OrderDto[] = [];
      class Orders {
        @ChannelHandler('orders')
        take(@MessagePayload(new ParseArrayPipe({ items: OrderDto })) orders: OrderDto[]) {
          seen.push(...orders);
        }
      }
      const harness = await startHarness(queues(batch), [Orders, validation]);
      await harness.channel('orders').sendAll([1, -1, 2].map((quantity) => ({ quantity })));
      await harness.waitUntilIdle();

      expect(seen.map(({ quantity }) => quantity).sort((a, b) => a - b)).toEqual([1, 2]);
      expect(harness.deadLetters('orders')).toMatchObject([{ reason: 'InvalidPayload', payload: { quantity: -1 } }]);
    });
  });

  it('retries an HTTP exception that the handler itself throws', async () => {
    const attempts: number[] = [];
    const failing = handler('orders', async (_, { attempt }) => {
      attempts.push(attempt);
      throw new BadRequestException();
    });
    const harness = await handleAll([failing], [{}], { retry: { attempts: 2, delay: 0 } });
    expect(attempts).toEqual([1, 2]);
    expect(harness.deadLetters('orders')).toMatchObject([{ reason: 'BadRequestException' }]);
  });
});

describe('guards and interceptors', () => {
  it.each(['providers', 'controllers'])('run for %s, and see the class, the method and the message', async (list) => {
    const seen: unknown[] = [];
    @Injectable()
    class Roles {
      constructor(private readonly reflector: Reflector) {}
      canActivate(host: ExecutionContext) {
        seen.push([host.getType(), host.getClass().name, host.getHandler().name, host.switchToRpc().getData()]);
        return contextOf(host).headers.role === this.reflector.get('role', host.getHandler());
      }
    }
    class Wrap {
      intercept = (_: ExecutionContext, next: CallHandler) => next.handle().pipe(map((data) => ({ data })));
    }
    @Controller()
    @UseGuards(Roles)
    class Orders {
      @SetMetadata('role', 'clerk')
      @ChannelHandler('orders', { output: 'invoices' })
      @UseInterceptors(Wrap)
      take(id: number) {
        return id;
      }
    }
    const [providers, controllers] = list === 'providers' ? [[Orders], []] : [[], [Orders]];
    const harness = await startHarness(queues(patient), providers, { module: { controllers } });
    await harness.send('orders', 1, { headers: { role: 'clerk' } });
    await harness.send('orders', 2, { headers: { role: 'guest' } });
    await harness.waitUntilIdle();

    expect(seen).toEqual([1, 2].map((id) => [SERVICE_BUS_CONTEXT, 'Orders', 'take', id]));
    expect(SERVICE_BUS_CONTEXT).toBe('service-bus');
    expect(payloadsOf(harness.published('invoices'))).toEqual([{ data: 1 }]);
    expect(harness.deadLetters('orders')).toMatchObject([{ payload: 2, reason: 'RefusedByGuard' }]);
  });

  describe.each([
    ['default', Scope.DEFAULT],
    ['request', Scope.REQUEST],
    ['transient', Scope.TRANSIENT],
  ])('a guard of %s scope', (_, guardScope) => {
    it('holds on a provider of every scope, and on an override', async () => {
      @Injectable({ scope: guardScope })
      class OnlyEven {
        private readonly divisor = 2;
        canActivate(host: ExecutionContext) {
          return host.switchToRpc().getData() % this.divisor === 0;
        }
      }
      const outcomes = [Scope.DEFAULT, Scope.REQUEST, Scope.TRANSIENT, 'override' as const].map(async (scope) => {
        @Injectable({ scope: scope === 'override' ? Scope.DEFAULT : scope })
        class Orders {
          @UseGuards(OnlyEven)
          @ChannelHandler('orders', { output: 'invoices' })
          take(id: number) {
            return id;
          }
        }
        const { builder } = testingModule(queues(), [Orders]);
        if (scope === 'override') builder.overrideProvider(Orders).useValue({ take: (id: number) => id });
        const harness = await ServiceBusHarness.create(builder, { timeout: '20s' });
        onTestFinished(() => harness.close());
        await Promise.all([1, 2].map((id) => harness.send('orders', id)));
        await harness.waitUntilIdle();
        return [
          ...payloadsOf(harness.published('invoices')),
          ...harness.deadLetters('orders').map(({ reason }) => reason),
        ];
      });
      expect(await Promise.all(outcomes)).toEqual(Array(4).fill([2, 'RefusedByGuard']));
    });
  });
});

describe('exception filters', () => {
  it('hear of a failure, may replace it, and can never turn it into a success', async () => {
    const heard: unknown[] = [];
    @Catch(RangeError)
    class Swallow {
      async catch(error: Error, host: ArgumentsHost) {
        heard.push([error.message, host.getType(), contextOf(host).attempt]);
        return 'fine';
      }
    }
    @Catch(TypeError)
    class GiveUp {
      catch() {
        throw new NonRetryableError('hopeless');
      }
    }
    class Orders {
      @UseFilters(Swallow, GiveUp)
      @ChannelHandler('orders', { output: 'invoices' })
      take(kind: string) {
        throw kind === 'range' ? new RangeError('too far') : new TypeError();
      }
    }
    const harness = await handleAll([Orders], ['range', 'type'], { retry: { attempts: 2, delay: 0 } });
    expect(heard).toEqual([1, 2].map((attempt) => ['too far', 'service-bus', attempt]));
    expect(harness.deadLetters('orders')).toMatchObject([{ reason: 'RangeError' }, { reason: 'NonRetryableError' }]);
    expect(harness.published('invoices')).toEqual([]);
  });
});

describe.each([
  ['default', Scope.DEFAULT],
  ['request', Scope.REQUEST],
  ['transient', Scope.TRANSIENT],
])('app-wide enhancers of %s scope', (_, scope) => {
  async function run(globalEnhancers?: ('pipes' | 'guards' | 'interceptors' | 'filters')[]) {
    const calls: string[] = [];
    @Injectable({ scope })
    @Catch()
    class Everything {
      private readonly calls = calls;
      canActivate() {
        return this.calls.push('guard') > 0;
      }
      intercept(_: ExecutionContext, next: CallHandler) {
        this.calls.push('interceptor');
        return next.handle();
      }
      transform(value: unknown, { type }: { type: string }) {
        if (type === 'body') this.calls.push('pipe');
        return value;
      }
      async catch() {
        this.calls.push('filter');
      }
    }
    const enhancers = [APP_GUARD, APP_INTERCEPTOR, APP_PIPE, APP_FILTER].map((provide) => ({
      provide,
      scope,
      useClass: Everything,
    }));
    const failing = handler('orders', () => {
      calls.push('handler');
      throw new RangeError();
    });
    const harness = await handleAll([...enhancers, failing], [{}], { globalEnhancers });
    expect(harness.deadLetters('orders')).toMatchObject([{ reason: 'RangeError' }]);
    return calls;
  }

  it('apply only if they are pipes, unless globalEnhancers says otherwise', async () => {
    expect(await Promise.all([run(), run([]), run(['pipes', 'guards', 'interceptors', 'filters'])])).toEqual([
      ['pipe', 'handler'],
      ['handler'],
      ['guard', 'interceptor', 'pipe', 'handler', 'filter'],
    ]);
  });
});

describe('scopes', () => {
  it('makes request-scoped providers for each message, shared by its guards, with the context as REQUEST', async () => {
    @Injectable({ scope: Scope.REQUEST })
    class Caller {
      name: unknown;
      constructor(@Inject(REQUEST) readonly context: MessageContext) {}
    }
    @Injectable()
    class Identify {
      constructor(private readonly caller: Caller) {}
      canActivate(host: ExecutionContext) {
        return Boolean((this.caller.name = `caller of ${host.switchToRpc().getData()}`));
      }
    }
    const failed: string[] = [];
    @Injectable()
    class Orders {
      constructor(private readonly caller: Caller) {}
      @ChannelHandler('orders', { output: 'invoices' })
      async take(id: string) {
        if (id === 'c') throw new Error();
        return `${this.caller.context.messageId}: ${String(this.caller.name)}`;
      }
      @ChannelErrorHandler()
      hear() {
        failed.push(this.caller.context.messageId);
      }
    }
    const guard = { provide: APP_GUARD, scope: Scope.REQUEST, useClass: Identify };
    const items = ['a', 'b', 'c'].map((id) => outbound(id, { messageId: id }));
    const harness = await handleAll([Caller, Orders, guard], items, { globalEnhancers: ['guards'] });
    expect(new Set(payloadsOf(harness.published('invoices')))).toEqual(new Set(['a: caller of a', 'b: caller of b']));
    expect(failed).toEqual(['c']);
  });

  it('keeps a durable provider for each tenant', async () => {
    const trees = new Map<unknown, ReturnType<typeof ContextIdFactory.create>>();
    ContextIdFactory.apply({
      attach(contextId, { headers: { tenant } }: MessageContext) {
        if (!trees.has(tenant)) trees.set(tenant, ContextIdFactory.create());
        return {
          resolve: ({ isTreeDurable }) => (isTreeDurable ? trees.get(tenant)! : contextId),
          payload: { tenant },
        };
      },
    });
    onTestFinished(() => ContextIdFactory.apply(undefined as never));
    @Injectable({ scope: Scope.REQUEST, durable: true })
    class Orders {
      private calls = 0;
      constructor(@Inject(REQUEST) private readonly request: { tenant: string }) {}
      @ChannelHandler('orders', { output: 'invoices' })
      take() {
        return `${this.request.tenant}${++this.calls}`;
      }
    }
    const items = ['a', 'b', 'a'].map((tenant) => outbound({}, { headers: { tenant } }));
    const harness = await handleAll([Orders], items, { concurrency: 1 });
    expect(payloadsOf(harness.published('invoices'))).toEqual(['a1', 'b1', 'a2']);
  });

  it('makes a transient provider once for all its handlers', async () => {
    @Injectable({ scope: Scope.TRANSIENT })
    class Orders {
      private calls = 0;
      @ChannelHandler('orders', { subject: 'one', output: 'invoices' })
      one() {
        return ++this.calls;
      }
      @ChannelHandler('orders', { output: 'invoices' })
      rest() {
        return ++this.calls;
      }
    }
    const harness = await handleAll([Orders], [outbound({}, { subject: 'one' }), {}, {}], { concurrency: 1 });
    expect(payloadsOf(harness.published('invoices'))).toEqual([1, 2, 3]);
  });
});
