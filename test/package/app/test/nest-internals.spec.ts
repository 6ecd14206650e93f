// What rests on parts of Nest that may differ between its versions.
import {
  type CanActivate,
  Controller,
  type ExecutionContext,
  Inject,
  Injectable,
  Module,
  type ModuleMetadata,
  Scope,
  UseGuards,
} from '@nestjs/common';
import { REQUEST } from '@nestjs/core';
import { HealthCheckService, TerminusModule } from '@nestjs/terminus';
import { Test } from '@nestjs/testing';
import {
  BindingsService,
  ChannelHandler,
  type MessageContext,
  ServiceBusBinderModule,
} from 'nestjs-service-bus-binder';
import { ServiceBusHealthIndicator } from 'nestjs-service-bus-binder/terminus';
import { ServiceBusHarness } from 'nestjs-service-bus-binder/testing';
import { filter, firstValueFrom } from 'rxjs';

const binder = () =>
  ServiceBusBinderModule.forRoot({ bindings: { jobs: { entityType: 'queue' }, results: { entityType: 'queue' } } });

let harness: ServiceBusHarness;
afterEach(() => harness.close());

async function start(module: ModuleMetadata) {
  harness = await ServiceBusHarness.create(Test.createTestingModule(module), { timeout: '20s' });
}

const results = () => harness.published('results').map(({ payload }) => payload);

function latch() {
  let open!: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}

it.each(['first', 'last'])(
  'drains handlers before any module is destroyed, with the binder imported %s',
  async (place) => {
    const [started, finish] = [latch(), latch()];
    const events: string[] = [];

    @Injectable()
    class Database {
      onModuleDestroy() {
        events.push('database closed');
      }
    }
    @Injectable()
    class Worker {
      @ChannelHandler('jobs')
      async work() {
        started.open();
        await finish.opened;
        events.push('handled');
      }
    }
    @Module({ providers: [Database, Worker] })
    class WorkModule {}

    await start({
      imports: place === 'first' ? [binder(), WorkModule] : [WorkModule, binder()],
      providers: [Database],
    });
    await harness.send('jobs', 1);
    await started.opened;
    const stopped = firstValueFrom(
      harness.app.get(BindingsService).changes.pipe(filter(({ state }) => state === 'stopped')),
    );
    const closed = harness.app.close();
    await stopped;
    finish.open();
    await closed;

    expect(events).toEqual(['handled', 'database closed', 'database closed']);
    expect(harness.bus.messages('jobs')).toEqual([]);
  },
);

it('runs the guard of a handler in a controller', async () => {
  @Injectable()
  class Policy {
    readonly allowed = 'welcome';
  }
  @Injectable()
  class Guard implements CanActivate {
    constructor(private readonly policy: Policy) {}
    canActivate(context: ExecutionContext) {
      return context.getArgByIndex(0) === this.policy.allowed;
    }
  }
  @Controller()
  class Jobs {
    @UseGuards(Guard)
    @ChannelHandler('jobs', { output: 'results' })
    work(job: string) {
      return job;
    }
  }

  await start({ imports: [binder()], controllers: [Jobs], providers: [Policy] });
  await harness.send('jobs', 'welcome');
  await harness.send('jobs', 'stranger');
  await harness.waitUntilIdle();

  expect(results()).toEqual(['welcome']);
  expect(harness.deadLetters('jobs')).toMatchObject([{ payload: 'stranger', reason: 'RefusedByGuard' }]);
});

it('makes a request-scoped provider for each message', async () => {
  @Injectable({ scope: Scope.REQUEST })
  class Current {
    constructor(@Inject(REQUEST) readonly message: MessageContext) {}
  }
  @Injectable()
  class Worker {
    constructor(private readonly current: Current) {}
    @ChannelHandler('jobs', { output: 'results' })
    work() {
      return this.current.message.messageId;
    }
  }

  await start({ imports: [binder()], providers: [Current, Worker] });
  await harness.send('jobs', 1, { messageId: 'a' });
  await harness.send('jobs', 2, { messageId: 'b' });
  await harness.waitUntilIdle();

  expect(new Set(results())).toEqual(new Set(['a', 'b']));
});

it('reports its health through Terminus', async () => {
  @Injectable()
  class Worker {
    @ChannelHandler('jobs')
    work() {}
  }

  await start({
    imports: [binder(), TerminusModule.forRoot({ logger: false })],
    providers: [ServiceBusHealthIndicator, Worker],
  });
  const indicator = harness.app.get(ServiceBusHealthIndicator);
  const check = () => harness.app.get(HealthCheckService).check([() => indicator.isHealthy('bus', { timeout: '20s' })]);

  expect(await check()).toMatchObject({ status: 'ok', info: { bus: { bindings: { jobs: { status: 'up' } } } } });
  await harness.bus.administrationClient().deleteQueue('results');
  await expect(check()).rejects.toMatchObject({ status: 503, response: { error: { bus: { status: 'down' } } } });
});
