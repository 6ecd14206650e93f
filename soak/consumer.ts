// One replica of the application under test.
import { setTimeout as sleep } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { ChannelHandler, type MessageContext } from 'nestjs-service-bus-binder';
import { startApplication } from '../bench/support/application.js';
import { serve } from '../bench/support/child.js';
import { chance, liveMegabytes } from '../bench/support/tools.js';
import { Journal } from './journal.js';
import { ATTEMPTS, type Job, optionsFor } from './workload.js';

const FAILURE_RATE = 0.1;
const LONGEST_CALL = 8;

interface Settings {
  readonly connectionString: string;
  readonly sessions: boolean;
  readonly seed: string;
  readonly journalPath: string;
  readonly verbose: boolean;
}

async function start({ connectionString, sessions, seed, journalPath, verbose }: Settings): Promise<void> {
  const journal = new Journal(journalPath);

  @Injectable()
  class Worker {
    @ChannelHandler('jobs', { output: 'results' })
    async work({ id }: Job, { attempt, raw }: MessageContext): Promise<{ id: number }> {
      const end = journal.begin(id, raw.lockToken);
      await sleep(chance(seed, 'time', id) * LONGEST_CALL);
      if (chance(seed, 'failure', id, attempt) < FAILURE_RATE) {
        end(attempt < ATTEMPTS ? 'threw' : 'gaveUp');
        throw new Error('A planned failure.');
      }
      end('returned');
      return { id };
    }
  }

  const options = optionsFor(connectionString, sessions);
  const app = await startApplication(options, [Worker], verbose ? ['log', 'warn', 'error'] : []);
  app.enableShutdownHooks();
}

const methods = { start, liveMegabytes };
export type ConsumerMethods = typeof methods;
serve(methods);
