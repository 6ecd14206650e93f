import { Console } from 'node:console';
import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Logger, type Type } from '@nestjs/common';
import { ApplicationConfig, MetadataScanner, NestContainer } from '@nestjs/core';
import { Injector } from '@nestjs/core/injector/injector.js';
import { InstanceLoader } from '@nestjs/core/injector/instance-loader.js';
import { NoopGraphInspector } from '@nestjs/core/inspector/noop-graph-inspector.js';
import { DependenciesScanner } from '@nestjs/core/scanner.js';
import { ServiceBusBinderError, toError } from '../../errors/errors.js';
import type { BinderHost } from '../../module/binder-host.js';
import { wrappersOf } from '../../module/discovery.js';
import { HOST } from '../../module/tokens.js';
import type { Blueprint } from '../../runtime/blueprint.js';

/**
 * Reads what a compiled Nest module declares. `specifier` is a file, with `#Name` where it exports several modules.
 * Providers are constructed, as by `@nestjs/testing`, but the application is never initialised, so no hook runs.
 */
export async function readModule(specifier: string, isOffline: boolean): Promise<Blueprint> {
  // Standard output belongs to the command's result, which is often piped into a file.
  globalThis.console = new Console(process.stderr);
  Logger.overrideLogger(false);
  const host = await construct(await importRoot(specifier)).catch((cause: unknown) => {
    throw unusable(specifier, toError(cause).message, cause);
  });
  return host.readBlueprint(isOffline);
}

async function importRoot(specifier: string): Promise<Type> {
  const [, file = specifier, name] = /^(.+)#([\w$]+)$/.exec(specifier) ?? [];
  const example = 'such as dist/app.module.js';
  if (/\.[cm]?ts$/.test(file)) throw unusable(file, `Build it first, and give the compiled file, ${example}.`);
  if (/^main\.[cm]?js$/.test(basename(file))) {
    throw unusable(file, `Loading it would start the application. Give the root module's file, ${example}.`);
  }
  if (!existsSync(file))
    throw unusable(file, `There is no such file in ${process.cwd()}. Build it, or check the path.`);
  const loaded = (await import(pathToFileURL(resolve(file)).href).catch((cause: unknown) => {
    throw unusable(file, toError(cause).message, cause);
  })) as { default?: object };

  // A CommonJS file's exports are under `default`.
  const modules = new Map(Object.entries({ ...loaded, ...loaded.default }).filter(([, each]) => isModule(each)));
  const distinct = new Set(modules.values());
  const only = distinct.size === 1 ? [...distinct][0] : undefined;
  const root = name === undefined ? (only ?? modules.get('AppModule')) : modules.get(name);
  if (root) return root as Type;
  if (modules.size === 0)
    throw unusable(file, `It exports no class with @Module(). Give a file that does, ${example}.`);
  throw unusable(file, `Choose one of its modules, as in ${file}#Name: ${[...modules.keys()].join(', ')}.`);
}

function isModule(candidate: unknown): boolean {
  return typeof candidate === 'function' && Reflect.hasMetadata('imports', candidate);
}

async function construct(root: Type): Promise<BinderHost> {
  const config = new ApplicationConfig();
  const container = new NestContainer(config);
  await new DependenciesScanner(container, new MetadataScanner(), NoopGraphInspector, config).scan(root);
  const host = [...wrappersOf(container.getModules())].find(({ wrapper }) => wrapper.token === HOST)?.wrapper;
  if (!host) throw new Error('It does not import ServiceBusBinderModule.forRoot(). Give the module that does.');
  // A send from a constructor or a factory would provision, and deliver its message.
  host.metatype = class extends (host.metatype as typeof BinderHost) {
    override declared(): Promise<never> {
      return Promise.reject(new Error('A provider uses Service Bus while it is constructed. Do that in onModuleInit.'));
    }
  };
  await new InstanceLoader(container, new Injector(), NoopGraphInspector).createInstancesOfDependencies();
  return host.instance as BinderHost;
}

function unusable(file: string, reason: string, cause?: unknown): Error {
  const [firstLine] = reason.split('\n');
  return new ServiceBusBinderError('INVALID_CONFIGURATION', `Cannot load ${file}. ${firstLine}`, { cause });
}
