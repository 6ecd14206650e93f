// The package is loaded before Nest and before reflect-metadata, on purpose.
import { ChannelBridge } from 'nestjs-service-bus-binder';
import { LocalServiceBus } from 'nestjs-service-bus-binder/local';
import 'reflect-metadata';
import { NestFactory } from '@nestjs/core';
import { AppModule } from './app.module.js';
import { Ledger } from './billing.js';

async function main(): Promise<void> {
  const bus = process.env.SERVICE_BUS_CONNECTION_STRING ? undefined : await LocalServiceBus.start();
  if (bus) process.env.SERVICE_BUS_CONNECTION_STRING = bus.connectionString;

  const app = await NestFactory.createApplicationContext(AppModule, { logger: ['warn', 'error'] });
  await app.get(ChannelBridge).channel('orders').send({ id: 'A-1', net: 100 });
  console.log(JSON.stringify(await app.get(Ledger).first));
  await app.close();

  if (bus) {
    const viaAdministration = await bus.administrationClient().getTopic('orders');
    const { resourceGroup, namespaceName } = bus.resourceManager;
    const viaResourceManager = await bus.resourceManagerClient().topics.get(resourceGroup, namespaceName, 'orders');
    console.log(viaAdministration.requiresDuplicateDetection, viaResourceManager.requiresDuplicateDetection);
    await bus.close();
  }
}

void main();
