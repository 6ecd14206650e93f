import type { ResolvedConsumer } from '../config/resolved.js';
import { shuttingDown } from '../connection/messaging-connection.js';
import type { Log } from '../telemetry/log.js';
import type { Clock } from '../time/clock.js';
import { TrackedClock } from '../time/tracked-clock.js';
import { Outstanding } from '../time/waiting.js';
import { Aftermath, type AftermathParts } from './aftermath.js';
import { Calls } from './calls.js';
import { Gate } from './gate.js';
import { LockKeeper } from './locks.js';
import { Settler } from './settlement.js';
import { Tally } from './tally.js';

export interface EngineParts extends AftermathParts {
  readonly log: Log;
}

/** What all the links and lines of one binding share. */
export class Engine {
  readonly settings: ResolvedConsumer;
  readonly clock: Clock;
  /** The same clock, for the timers that held messages wait on: retries, batches, the rate and the circuit. */
  readonly waits: TrackedClock;
  /** Messages that have arrived and are not finished. */
  readonly inHand = new Outstanding();
  /** Lanes that may still be given messages. */
  readonly openLanes = new Outstanding();
  readonly tally: Tally;
  readonly gate: Gate;
  readonly locks: LockKeeper;
  readonly calls: Calls;
  readonly settler: Settler;
  readonly aftermath: Aftermath;
  readonly #stopping = new AbortController();
  readonly #halted = new AbortController();

  constructor(
    readonly parts: EngineParts,
    circuitChanged: () => void,
  ) {
    const { binding, clock, log } = parts;
    this.settings = binding.consumer;
    this.clock = clock;
    this.waits = new TrackedClock(clock);
    this.tally = new Tally(binding.name, log, clock);
    this.gate = new Gate(this.settings, this.waits, circuitChanged);
    this.locks = new LockKeeper(clock);
    this.calls = new Calls(this.settings, this.gate, this.locks, this.tally, clock);
    this.settler = new Settler(this.locks, this.tally, this.halted);
    this.aftermath = new Aftermath(parts, this.settler, this.tally);
  }

  /** Fires when the shutdown begins: nothing more is asked of the broker. */
  get stopping(): AbortSignal {
    return this.#stopping.signal;
  }

  /** Fires at the shutdown's deadline: nothing more starts. */
  get halted(): AbortSignal {
    return this.#halted.signal;
  }

  stop(): void {
    this.#stopping.abort();
  }

  halt(): void {
    this.#halted.abort();
    this.gate.close();
    this.calls.abortAll(shuttingDown());
    this.locks.close();
  }
}
