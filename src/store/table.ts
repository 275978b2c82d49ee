/** A list in which each distinct value stands once. */
export class Table<Value> {
  readonly values: Value[] = [];
  private readonly indexes = new Map<string, number>();

  indexOf(value: Value): number {
    const text = JSON.stringify(value);
    const index = this.indexes.get(text) ?? this.values.length;
    if (index === this.values.length) {
      this.indexes.set(text, index);
      this.values.push(value);
    }
    return index;
  }
}
