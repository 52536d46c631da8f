/** An estimate of the hub's time. A delayed frame cannot set it back, so old calls stay expired. */

export class HubClock {
  private hub = 0;
  private wall = Date.now();
  private steady = performance.now();

  now(): number {
    // The steady clock stops while a computer sleeps, and the wall clock can be set back.
    return this.hub + Math.max(Date.now() - this.wall, performance.now() - this.steady);
  }

  /** The hub's clock read `time` at some point in the last `age` milliseconds. */
  hear(time: number, age = Number.POSITIVE_INFINITY): void {
    this.hub = Math.min(Math.max(this.now(), time), time + age);
    this.wall = Date.now();
    this.steady = performance.now();
  }
}
