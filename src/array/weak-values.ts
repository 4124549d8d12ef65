/** A map that holds each value only as long as something else does. */
export class WeakValues<K, V extends object> {
  readonly #references = new Map<K, WeakRef<V>>();
  readonly #collected = new FinalizationRegistry<K>((key) => {
    if (this.get(key) === undefined) this.#references.delete(key);
  });

  get(key: K): V | undefined {
    return this.#references.get(key)?.deref();
  }

  set(key: K, value: V): void {
    this.#references.set(key, new WeakRef(value));
    this.#collected.register(value, key);
  }
}
