/** A map that forgets its least recently used entries once their weights pass a limit. */
export class BoundedCache<K, V> {
  readonly #entries = new Map<K, { value: V; weight: number }>();
  #weight = 0;

  constructor(
    private readonly limit: number,
    private readonly weigh: (value: V) => number = () => 1,
    private readonly release: (value: V) => void = () => {},
  ) {}

  /** The value for `key`, made by `create` if it is absent. The newest entry is always kept. */
  obtain(key: K, create: () => V): V {
    let entry = this.#entries.get(key);
    if (entry === undefined) {
      const value = create();
      entry = { value, weight: this.weigh(value) };
      this.#weight += entry.weight;
      for (const [oldKey, old] of this.#entries) {
        if (this.#weight <= this.limit) break;
        this.#entries.delete(oldKey);
        this.#weight -= old.weight;
        this.release(old.value);
      }
    }
    this.#entries.delete(key);
    this.#entries.set(key, entry);
    return entry.value;
  }
}

/** Remembers the last `limit` results of a function whose arguments are plain data. */
export function memoize<Args extends unknown[], Result>(
  limit: number,
  compute: (...args: Args) => Result,
): (...args: Args) => Result {
  const results = new BoundedCache<string, Result>(limit);
  return (...args) => results.obtain(JSON.stringify(args), () => compute(...args));
}
