/** The ids that an entity has seen lately. They are forgotten a generation at a time, so that no id needs a timer. */
export class DuplicateHistory {
  #current = new Map<string, number>();
  #previous = new Map<string, number>();
  #currentSince = 0;

  /** Whether `key` was stored within the window. A duplicate does not extend it. */
  isRepeat(key: string, now: number, window: number): boolean {
    if (now - this.#currentSince >= window) {
      this.#previous = this.#current;
      this.#current = new Map();
      this.#currentSince = now;
    }
    const seenAt = this.#current.get(key) ?? this.#previous.get(key);
    if (seenAt !== undefined && now - seenAt < window) return true;
    this.#current.set(key, now);
    return false;
  }

  clear(): void {
    this.#current.clear();
    this.#previous.clear();
  }
}
