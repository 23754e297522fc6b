import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";

const binary = process.env.LAYBY_TEST_BINARY ?? resolve(import.meta.dirname, "../../../build/bin/layby");

/** A run of the real `layby`, which sees nothing of the developer's own settings. */
export class Program {
  /** Both of its outputs. */
  combinedOutput = "";
  readonly ended: Promise<unknown>;
  private readonly child: ChildProcess;

  constructor(home: string, args: string[], input = "") {
    this.child = spawn(binary, args, { cwd: home, env: { HOME: home, TMPDIR: home } });
    this.ended = once(this.child, "close");
    for (const output of [this.child.stdout, this.child.stderr]) {
      output?.setEncoding("utf8").on("data", (text: string) => (this.combinedOutput += text));
    }
    this.child.stdin?.on("error", () => null).end(input);
  }

  /** Waits until the output matches `pattern`, and returns the first group. */
  async waitForOutput(pattern: RegExp): Promise<string> {
    for (let over = false; !over;) {
      over = await Promise.race([this.ended.then(() => true), new Promise<false>((go) => setTimeout(go, 10, false))]);
      const match = pattern.exec(this.combinedOutput)?.[1];
      if (match !== undefined) return match;
    }
    throw new Error(`layby ended without saying ${String(pattern)}:\n${this.combinedOutput}`);
  }

  async waitForSuccess(): Promise<void> {
    await this.ended;
    if (this.child.exitCode !== 0) throw new Error(`layby failed:\n${this.combinedOutput}`);
  }

  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    this.child.kill(signal);
    await this.ended;
  }
}
