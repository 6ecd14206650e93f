import { type INestApplicationContext, type LogLevel, Module, type Provider } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { ServiceBusBinderModule, type ServiceBusBinderOptions } from 'nestjs-service-bus-binder';

export function startApplication(
  options: ServiceBusBinderOptions,
  providers: Provider[] = [],
  logger: LogLevel[] = [],
): Promise<INestApplicationContext> {
  @Module({ imports: [ServiceBusBinderModule.forRoot(options)], providers })
  class AppModule {}
  return NestFactory.createApplicationContext(AppModule, { logger: logger.length > 0 && logger, abortOnError: false });
}
