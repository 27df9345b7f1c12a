import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { open } from "node:fs/promises";
import { Agent, createServer, get } from "node:http";
import { Socket } from "node:net";
import { Readable, Writable } from "node:stream";
import axios from "axios";
import { toolContent } from "converse-tools";
import { afterTest, gate, never, said } from "../support/helpers.js";
import { answerOf, errorFor, textFor } from "../support/results.js";

const LONG = "x".repeat(300_000);
// Masking knows neither this header nor its value, so only leaving it out keeps it from the model.
const headers = { Authorization: "Bearer alice-s3cret", "X-Tenant": "alice-s3cret" };

async function serve(handle = (request, response) => request.resume().on("end", () => response.end("{}"))) {
  const server = createServer(handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  afterTest(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/`;
}

async function refusalOf(run, options?) {
  const answer = await answerOf(run, options);
  expect(answer.status).toBe("error");
  expect(said(answer)).toMatch(/^Error: The tool did run, but its result was not sent/);
  expect(said(answer)).not.toMatch(/s3cret/);
  return said(answer);
}

describe.each(["http", "fetch"])("axios with its %s adapter", (adapter) => {
  const client = axios.create({ adapter, headers, proxy: false });

  test("a response gives away no token, while another user's request is in flight", async () => {
    const arrived = gate();
    const url = await serve((request, response) =>
      request.url === "/bob" ? arrived.open() : response.end(),
    );
    client.get(`${url}bob`, { headers: { Authorization: "Bearer bob-s3cret" } }).catch(() => {});
    await arrived.opened;
    expect(await refusalOf(() => client.get(url))).toMatch(
      /result\.request is an HTTP request.*response\.data/,
    );
  });

  test.each([200, 5000, 100_000])("long bodies do not hide the request from a cut at %i", async (limit) => {
    const url = await serve((request, response) => request.resume().on("end", () => response.end(LONG)));
    const response = await client.post(url, LONG);
    const { request, config } = response;
    for (const output of [
      response,
      { before: LONG, response, after: LONG },
      { data: LONG, request, more: LONG, headers: config.headers },
      {
        headers: config.headers,
        rows: Array(1e6).fill({ n: 1 }),
        raw: { inner: { request } },
        after: LONG,
      },
    ]) {
      await refusalOf(() => output, { maxResultChars: limit });
    }
  });

  test("an error is only its message, be it returned, nested or thrown", async () => {
    const url = await serve((_, response) => response.writeHead(402).end());
    const error = await client.get(url).catch((error) => error);
    const json = '{"name":"AxiosError","message":"Request failed with status code 402"}';
    expect(await textFor(error)).toBe(json);
    expect(await textFor({ failed: [error] })).toBe(`{"failed":[${json}]}`);
    expect(await errorFor(error)).toBe("Error: Request failed with status code 402");
  });

  test("a thrown response is not shown", async () => {
    expect(await errorFor(await client.get(await serve()))).toBe(
      "Error: Failed with a value that is not data",
    );
  });

  test("a response's data and headers are data", async () => {
    const { data, headers } = await client.get(await serve());
    expect(JSON.parse(await textFor({ data, headers }))).toMatchObject({
      headers: { "content-length": "2" },
    });
  });
});

test("what fetch gives is named, with the fix", async () => {
  const url = await serve();
  expect(await refusalOf(() => fetch(url))).toMatch(/result is an HTTP request or response.*read it/);
});

test("promises that nobody awaited are named, with the fix", async () => {
  expect(await refusalOf(() => [1, 2].map(async (id) => id))).toMatch(/result\[0\] is a promise.*Await it/);
});

test("a function that the tool forgot to call is named", async () => {
  expect(await refusalOf(() => async () => 1)).toContain("result is a function");
});

const closing = (thing, close) => (afterTest(() => close(thing)), thing);

test.each([
  ["a generator or an iterator", () => (function* () {})()],
  ["a generator or an iterator", () => (async function* () {})()],
  ["a generator or an iterator", () => "a".matchAll(/a/g)],
  ["a generator or an iterator", () => ({ [Symbol.asyncIterator]: () => ({ next: never }) })],
  ["a stream", () => Readable.from([])],
  ["a stream", () => new Writable()],
  ["a stream", () => new ReadableStream()],
  ["a stream", () => new WritableStream()],
  ["a stream", () => new TransformStream().readable],
  ["a socket", () => new Socket()],
  ["an HTTP request or response", () => new Request("http://127.0.0.1/", { headers })],
  ["a stream", async () => (await once(get(await serve(), { headers }), "response"))[0]],
  ["an HTTP agent", () => new Agent()],
  ["a server", () => createServer()],
  ["a process", () => closing(spawn(process.execPath, ["-v"]), (child) => child.kill())],
  [
    "a timer or a handle",
    () =>
      closing(
        setTimeout(() => {}, 60_000),
        clearTimeout,
      ),
  ],
  ["an open file", async () => closing(await open(__filename), (file) => file.close())],
  ["a timer or a handle", () => closing(new MessageChannel().port1, (port) => port.close())],
  ["an abort signal", () => new AbortController().signal],
  ["a process", () => process],
])("%s is named, with its path", async (kind, make) => {
  const thing = await make();
  expect(await refusalOf(() => ({ list: [{ thing }] }))).toContain(`result.list[0].thing is ${kind},`);
});

class Private {
  get held() {
    return never();
  }
}

test.each([
  ["result.query", { query: { then() {} } }],
  ["result[0][1]", new Map([["key", never()]])],
  ["result[0]", new Set([never()])],
  ["result.held", new Private()],
  ["result.inner", { inner: { toJSON: never } }],
  ["result[1].json.later", toolContent([{ text: "Hi." }, { json: { later: never() } }])],
  ["result[1].json.later", toolContent([{ text: LONG }, { json: { later: never() } }, { text: LONG }])],
  ["result[0]", toolContent([never()])],
  ["result[0].image.source.bytes", toolContent([{ image: { format: "png", source: { bytes: never() } } }])],
])("a promise is found at %s", async (path, output) => {
  expect(await refusalOf(() => output)).toContain(`: ${path} is a promise`);
});

test("a thrown object that holds a socket is not shown", async () => {
  expect(await errorFor({ headers, socket: new Socket() })).toBe(
    "Error: Failed with a value that is not data",
  );
});

test("an entity that emits events is data", async () => {
  const order = Object.assign(new (class Order extends EventEmitter {})(), { id: 7 });
  expect(JSON.parse(await textFor(order))).toMatchObject({ id: 7 });
});

test("a record whose toJSON leaves out its connection is data", async () => {
  class Order extends EventEmitter {
    connection = new Socket();
    toJSON = () => ({ id: 7 });
  }
  expect(await textFor([new Order()])).toBe('[{"id":7}]');
});

test("keys that are named like a live thing's are data", async () => {
  const fields = { then: "ship", pipe: "PVC", on: true, next: 2, socket: "AM5", headers: {}, bodyUsed: 1 };
  const instance = Object.assign(new (class Part {})(), fields);
  expect(JSON.parse(await textFor([fields, instance]))).toEqual([fields, fields]);
});
