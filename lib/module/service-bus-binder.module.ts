import {
  ConfigurableModuleBuilder,
  type ConfigurableModuleAsyncOptions,
  type DynamicModule,
  Logger,
  Module,
  type Provider,
} from '@nestjs/common';
import type { ServiceBusBinderOptions } from '../config/options.js';
import { BindingsService } from '../operations/bindings.service.js';
import { ChannelBridge } from '../operations/channel-bridge.js';
import { DeadLetterService } from '../operations/dead-letter.service.js';
import { ProvisioningService } from '../operations/provisioning.service.js';
import { BinderHost } from './binder-host.js';
import { ServiceBusConsumersModule } from './consumers.module.js';
import { ENVIRONMENT, getChannelToken, HOST, OPTIONS } from './tokens.js';

/** What `useClass` and `useExisting` of `forRootAsync` implement. */
export interface ServiceBusBinderOptionsFactory {
  createServiceBusBinderOptions(): ServiceBusBinderOptions | Promise<ServiceBusBinderOptions>;
}

/** Where `forRootAsync` gets its options: `useFactory`, `useClass` or `useExisting`. */
export type ServiceBusBinderAsyncOptions = ConfigurableModuleAsyncOptions<
  ServiceBusBinderOptions,
  'createServiceBusBinderOptions'
>;

const { ConfigurableModuleClass: OptionsModule } = new ConfigurableModuleBuilder<ServiceBusBinderOptions>({
  optionsInjectionToken: OPTIONS,
})
  .setFactoryMethodName('createServiceBusBinderOptions')
  .build();

const log = new Logger('ServiceBusBinder');

const SERVICES: Provider[] = [
  { provide: HOST, useClass: BinderHost },
  { provide: ChannelBridge, inject: [HOST], useFactory: (host: BinderHost) => new ChannelBridge(host) },
  { provide: ProvisioningService, inject: [HOST], useFactory: (host: BinderHost) => new ProvisioningService(host) },
  {
    provide: BindingsService,
    inject: [HOST],
    useFactory: (host: BinderHost) => new BindingsService(host, host.changed, log),
  },
  { provide: DeadLetterService, inject: [HOST], useFactory: (host: BinderHost) => new DeadLetterService(host, log) },
];

@Module({})
class ServiceBusChannelsModule {}

/** Binds channels to Azure Service Bus. Import it once; it is global. */
@Module({})
export class ServiceBusBinderModule {
  /** Reads the `serviceBus` key of `@nestjs/config`, then `SERVICE_BUS_*` variables, then `options`. Later wins. */
  static forRoot(options: ServiceBusBinderOptions = {}): DynamicModule {
    // A factory, so that Nest never serialises a connection string into a module's key or a graph snapshot.
    return ServiceBusBinderModule.forRootAsync({ useFactory: () => options });
  }

  /** As `forRoot`, with options from a factory, a class or an existing provider. */
  static forRootAsync(options: ServiceBusBinderAsyncOptions): DynamicModule {
    const { imports = [], providers = [] } = OptionsModule.registerAsync(options);
    return {
      module: ServiceBusBinderModule,
      global: true,
      imports: [...imports, ServiceBusConsumersModule],
      providers: [...providers, { provide: ENVIRONMENT, useValue: {} }, ...SERVICES],
      exports: SERVICES,
    };
  }

  /** Provides these channels for `@InjectChannel()`. */
  static forFeature(channels: readonly string[]): DynamicModule {
    const providers = channels.map((name) => ({
      provide: getChannelToken(name),
      inject: [ChannelBridge],
      useFactory: (bridge: ChannelBridge) => bridge.channel(name),
    }));
    return { module: ServiceBusChannelsModule, providers, exports: providers };
  }
}
