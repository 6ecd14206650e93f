import { HealthCheckService, TerminusModule } from '@nestjs/terminus';
import type { ServiceBusBinderOptions } from 'nestjs-service-bus-binder';
import { ServiceBusHealthIndicator, type ServiceBusHealthOptions } from 'nestjs-service-bus-binder/terminus';
import { expect, it } from 'vitest';
import { handler, range, startApp, startBus } from '../support/app.js';

/** An application with one right alone, on a queue that exists. */
async function start(
  right: 'Listen' | 'Send',
  bindings: ServiceBusBinderOptions['bindings'],
  providers: (new () => object)[] = [],
) {
  const bus = await startBus();
  await bus.administrationClient().createQueue('jobs');
  const options = {
    connectionString: bus.connectionStringFor([right]),
    provisioning: { mode: 'off' },
    bindings,
  } as const;
  const started = await startApp(bus, options, [ServiceBusHealthIndicator, ...providers], {
    imports: [TerminusModule],
  });
  const indicator = started.app.get(ServiceBusHealthIndicator);
  const health = async (options?: ServiceBusHealthOptions) => (await indicator.isHealthy('bus', options)).bus!;
  return { bus, indicator, health, ...started };
}

it('tells an idle consumer from a broken one, with the Listen right and no management call', async () => {
  const bindings = {
    jobs: { entityType: 'queue' },
    polled: { destination: 'jobs', entityType: 'queue', consumer: {} },
  } as const;
  const { bus, app, indicator, health, ...started } = await start('Listen', bindings, [handler('jobs', () => {})]);
  const check = () => app.get(HealthCheckService).check([() => indicator.isHealthy()]);
  const up = { jobs: { status: 'up', state: 'running' }, polled: { status: 'up', state: 'stopped' } };
  expect(await check()).toMatchObject({ status: 'ok', info: { serviceBus: { bindings: up } } });
  await started.bindings.pause('jobs');
  expect(await health()).toMatchObject({ status: 'up', bindings: { jobs: { state: 'paused' } } });
  await started.bindings.resume('jobs');
  expect(bus.stats).toMatchObject({ managementReads: 0, managementWrites: 1 });

  await bus.administrationClient().deleteQueue('jobs');
  const down = { status: 'down', message: expect.stringContaining('jobs') };
  await expect.poll(health).toMatchObject({ bindings: { jobs: { ...down, state: 'recovering' }, polled: down } });
  await expect(check()).rejects.toMatchObject({ status: 503 });
  await bus.administrationClient().createQueue('jobs');
  await expect.poll(health).toEqual({ status: 'up', bindings: up });
  await app.close();
  expect(await health()).toMatchObject({ status: 'down' });
});

it('asks the broker for an application that only sends, with the Send right and no message', async () => {
  const { bus, health } = await start('Send', { jobs: { entityType: 'queue' }, missing: { entityType: 'topic' } });
  expect(await health()).toEqual({
    status: 'down',
    bindings: { jobs: { status: 'up' }, missing: { status: 'down', message: expect.stringContaining('missing') } },
  });
  const all = await Promise.all(range(20).map(() => health({ bindings: ['jobs'] })));
  expect(new Set(all.map(({ status }) => status))).toEqual(new Set(['up']));
  await expect.poll(() => bus.stats).toMatchObject({ senders: 0, sends: 0, managementReads: 0 });
  await expect(health({ bindings: ['job'] })).rejects.toMatchObject({ code: 'UNKNOWN_CHANNEL' });

  const silence = bus.faults.blackHoleConnections();
  expect(await health({ bindings: ['jobs'], timeout: '50ms' })).toMatchObject({
    bindings: { jobs: { status: 'down', message: 'The broker did not answer within 50ms.' } },
  });
  silence.end();
  expect(await health({ bindings: ['jobs'], timeout: '20s' })).toMatchObject({ status: 'up' });
});
