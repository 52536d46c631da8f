/**
 * Tells the hub, for a call's card, of the values that exist only in the page: what a Standard Schema makes of the
 * arguments, and what the command holds. The handler then gets those very values.
 */

import type { Connection } from "../core/client";
import { messageOf } from "../core/errors";
import { same, serialise } from "../core/json";
import type { Invoke, Prepare } from "../protocol";
import { argumentsFor, type Command, type Untyped } from "./command";
import type { Registry } from "./registry";

const READINGS_KEPT = 1_000;

interface Reading {
  call: string;
  command: Command;
  given: Untyped;
  /** What the handler gets. */
  args: Untyped;
  /** What the hub was last told that the command holds. */
  held?: unknown;
}

export class Preparations {
  /** Kept until the call starts, because a default such as a new id would be another each time that it is read. */
  private readings: Reading[] = [];

  constructor(
    private readonly connection: Connection,
    private readonly appNamed: (name: string) => Registry,
  ) {
    connection.onUserChange(() => {
      this.readings = [];
    });
  }

  /** The handler's arguments, if the hub was told of them and all is still as it was told. It is good for one start. */
  take(invoke: Invoke): Untyped | undefined {
    const reading = this.find(invoke);
    if (!reading || !same(this.heldFor(reading), reading.held)) return undefined;
    this.readings = this.readings.filter(({ call }) => call !== invoke.call);
    return reading.args;
  }

  private find(frame: Invoke | Prepare): Reading | undefined {
    const now = this.appNamed(frame.app).command(frame.command);
    return this.readings.find(
      ({ call, command, given }) => call === frame.call && command === now && same(given, frame.arguments),
    );
  }

  private asJson(value: unknown, share: number): unknown {
    return serialise(value, this.connection.valueBytes * share).value;
  }

  private heldFor({ command, args }: Reading): unknown {
    return this.asJson(command.holds?.(args), 0.1);
  }

  async answer(frame: Prepare): Promise<void> {
    const { call, ref, arguments: given } = frame;
    const command = this.appNamed(frame.app).command(frame.command);
    if (!command) return;
    try {
      let reading = this.find(frame);
      if (!reading) {
        reading = {
          call,
          command,
          given,
          args: await argumentsFor(command, structuredClone(given), frame.files && this.connection),
        };
        this.readings = [...this.readings.slice(-READINGS_KEPT), reading];
      }
      reading.held = this.heldFor(reading);
      this.connection.send({ type: "prepared", call, ref, parsed: this.asJson(reading.args, 0.9), held: reading.held });
    } catch (error) {
      this.connection.send({ type: "prepared", call, ref, problem: messageOf(error) });
    }
  }
}
