import type { DynamicModule, FactoryProvider, ModuleMetadata } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { findHandlers } from './eddy-handler.js';
import { EddyService } from './eddy.service.js';
import { checkOptions, type EddyModuleOptions } from './options.js';

export type EddyModuleAsyncOptions = Pick<ModuleMetadata, 'imports'> &
  Pick<FactoryProvider<EddyModuleOptions>, 'useFactory' | 'inject'>;

const OPTIONS = Symbol('EddyModuleOptions');

/** Holds the hooks that start and stop Eddy. */
class EddyLifecycleModule {}

function hooksOf(eddy: EddyService, modules: ModulesContainer): object {
  // Handlers use the application's providers, so they must start after all of those and stop before any. Nest runs
  // hooks in the order of the modules' distances from the root, which has the distance 1.
  for (const module of modules.values()) if (module.metatype === EddyLifecycleModule) module.distance = 0;
  return { onApplicationBootstrap: () => eddy.start(), onModuleDestroy: () => eddy.stop() };
}

/** Runs Eddy in a Nest application. Import it once: it is global, and finds the handlers of every module. */
export class EddyModule {
  static forRoot(options: EddyModuleOptions): DynamicModule {
    return this.forRootAsync({ useFactory: () => options });
  }

  static forRootAsync({ imports = [], ...factory }: EddyModuleAsyncOptions): DynamicModule {
    const hooks = { provide: Symbol('EddyHooks'), useFactory: hooksOf, inject: [EddyService, ModulesContainer] };
    const service = {
      provide: EddyService,
      useFactory: (options: EddyModuleOptions | undefined, modules: ModulesContainer) =>
        new EddyService(checkOptions(options), () => findHandlers(modules, options!.handlers)),
      inject: [OPTIONS, ModulesContainer],
    };
    return {
      module: EddyModule,
      global: true,
      imports: [...imports, { module: EddyLifecycleModule, providers: [hooks] }],
      providers: [{ provide: OPTIONS, ...factory }, service],
      exports: [EddyService],
    };
  }
}
