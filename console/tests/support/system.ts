import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type RequestListener, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Program } from "./program";

/** As `layby produce --json` reads it. */
export interface TestRecord {
  key?: string | null;
  key_base64?: string;
  value?: string | null;
  value_base64?: string;
  headers?: { name: string; value?: string | null; value_base64?: string }[];
}

/** A status, and for a failure its reason. 400 parks at once; 500 schedules retries; 503 is an outage. */
export type Verdict = [status: number, reason?: string];

export const tokens = { operator: "the-token-of-the-operator-on-call", viewer: "the-token-of-the-screen-on-the-wall" };

export const rejectBad = (value: string, key: string): Verdict =>
  value.includes("bad") ? [400, `cannot charge ${key}: card declined`] : [200];

/** Keys order-FIRST and on, each with one record that `rejectBad` rejects. */
export const makeBadOrders = (first: number, count: number): TestRecord[] =>
  Array.from({ length: count }, (_, at) => ({ key: `order-${first + at}`, value: "bad" }));

/** An embedded broker, ops, and the service billing, whose handler is the test. */
export class SystemFixture {
  readonly home = mkdtempSync(join(tmpdir(), "layby-console-"));
  readonly data = join(this.home, "data.db");
  broker = ["--data", this.data];
  context = "ops";
  service = "billing";
  topic = "orders";
  /** Where ops is, once it has started. */
  url = "";
  getVerdict = rejectBad;
  /** The values that the handler accepted, in order. */
  readonly handled: string[] = [];
  private readonly programs: Program[] = [];
  private readonly servers: Server[] = [];

  run(args: string[], input?: string): Program {
    const program = new Program(this.home, args, input);
    this.programs.push(program);
    return program;
  }

  /** Returns the server's address. */
  async serve(listener: RequestListener): Promise<string> {
    const server = createServer(listener).listen(0, "127.0.0.1");
    this.servers.push(server);
    await once(server, "listening");
    return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  }

  /** Where it was before, if it ran before. By default it knows `tokens`. */
  async startOps(options = ["--tokens", "tokens.txt"]): Promise<Program> {
    writeFileSync(
      join(this.home, "tokens.txt"),
      `on-call operator ${tokens.operator}\nwall viewer ${tokens.viewer}\n`,
      { mode: 0o600 },
    );
    const listen = this.url ? new URL(this.url).host : "127.0.0.1:0";
    const ops = this.run(["ops", ...this.broker, "--context", this.context, "--listen", listen, ...options]);
    this.url = await ops.waitForOutput(/is serving at (http:[\d/.:]+)\D/);
    return ops;
  }

  async produce(records: TestRecord[]): Promise<void> {
    const lines = records.map((record) => `${JSON.stringify(record)}\n`).join("");
    await this.run(
      ["produce", ...this.broker, "--topic", this.topic, "--partitions", "1", "--json"],
      lines,
    ).waitForSuccess();
  }

  /** The topic must exist. */
  async startService(options: string[] = []): Promise<Program> {
    const handler = await this.serve((request, response) => {
      void text(request).then((value) => {
        const [status, reason] = this.getVerdict(value, String(request.headers["layby-key"]));
        if (status === 200) this.handled.push(value);
        response.writeHead(status).end(reason);
      });
    });
    const service = [
      "--context",
      this.context,
      "--service",
      this.service,
      "--topic",
      this.topic,
      "--start",
      "earliest",
      "--attempts",
      "1",
    ];
    return this.run(["run", ...this.broker, ...service, "--http", handler, ...options]);
  }

  async start(records: TestRecord[], options: string[] = []): Promise<{ ops: Program; service: Program }> {
    const ops = await this.startOps();
    await this.produce(records);
    return { ops, service: await this.startService(options) };
  }

  /** A link that signs in, and then shows the view. */
  link(view = "", token = tokens.operator): string {
    return `${this.url}/${view}#token=${token}`;
  }

  /** Calls the API as the operator, without the console. */
  async api<Answer>(path: string, body?: object): Promise<Answer> {
    const response = await fetch(`${this.url}/v1/${path}`, {
      method: body ? "POST" : "GET",
      headers: { Authorization: `Bearer ${tokens.operator}` },
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return (await response.json()) as Answer;
  }

  get logs(): string {
    return this.programs.map(({ combinedOutput: output }) => output).join("\n");
  }

  async close(): Promise<void> {
    await Promise.all(this.programs.map((program) => program.stop("SIGKILL")));
    for (const server of this.servers) server.close().closeAllConnections();
    rmSync(this.home, { recursive: true });
  }
}
