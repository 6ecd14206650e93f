import { Inject, Module, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import type { BinderHost } from './binder-host.js';
import { HOST } from './tokens.js';

/** Starts consumers after every other module's hooks, and drains them before any other module is destroyed. */
@Module({})
export class ServiceBusConsumersModule implements OnApplicationBootstrap, OnModuleDestroy {
  constructor(
    @Inject(HOST) private readonly host: BinderHost,
    @Inject(ModulesContainer) modules: ModulesContainer,
  ) {
    // Nest runs hooks from the farthest module to the root, whose distance is 1, and destroys in reverse.
    for (const module of modules.values()) if (module.metatype === ServiceBusConsumersModule) module.distance = -1;
  }

  async onApplicationBootstrap(): Promise<void> {
    await (await this.host.ready()).start();
  }

  async onModuleDestroy(): Promise<void> {
    await this.host.current?.drain();
  }
}
