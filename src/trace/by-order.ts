/** One of a network's nodes, which knows its index among them. */
export interface Ordered {
  order: number;
}

/** A map from the nodes of one network. With 100,000 nodes, hashing them for a `Map` costs more than the work itself. */
export class ByOrder<Key extends Ordered, Value> {
  private readonly values: (Value | undefined)[];

  constructor(nodeCount: number) {
    this.values = new Array<Value | undefined>(nodeCount);
  }

  get(key: Key): Value | undefined {
    return this.values[key.order];
  }

  set(key: Key, value: Value): void {
    this.values[key.order] = value;
  }
}
