import { NestFactory } from '@nestjs/core';
import { LocalServiceBus } from 'nestjs-service-bus-binder/local';
import { AppModule } from './app.module.js';
import { printEntities, runDemo } from './demo.js';

// `local: true` in the configuration starts this broker too. It is started here so that the demo can look into it.
const broker = process.env.SERVICE_BUS_CONNECTION_STRING ? undefined : await LocalServiceBus.start();
if (broker) process.env.SERVICE_BUS_CONNECTION_STRING = broker.connectionString;

// A real service needs only these two lines, and runs until it is stopped.
const app = await NestFactory.createApplicationContext(AppModule);
app.enableShutdownHooks();

try {
  if (broker) await printEntities(broker.administrationClient());
  await runDemo(app);
} finally {
  await app.close();
  await broker?.close();
}
