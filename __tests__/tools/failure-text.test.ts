import { notRun, outcomeOf, outcomeUnknown, resultLost, ToolFailure } from "converse-tools";
import { largeTest, never, runScript, said } from "../support/helpers.js";
import { answerOf, errorFor, textFor } from "../support/results.js";

describe("masking", () => {
  test.each([
    ["GET /v1?api_key=s3cret&page=2 failed", "GET /v1?api_key=***&page=2 failed"],
    ["GET /maps?key=s3cret", "GET /maps?key=***"],
    ["Authorization: Basic dXNlcjpzM2NyZXQ= refused", "Authorization: Basic *** refused"],
    ["Authorization: ApiKey s3cret", "Authorization: ApiKey ***"],
    ["{ 'x-api-key': [ 's3cret' ] }", "{ 'x-api-key': [ '***' ] }"],
    ['{"password":  "s3cret"}', '{"password":  "***"}'],
    ["mysql --password s3cret failed", "mysql --password *** failed"],
    ["<password>s3cret</password>", "<password>***</password>"],
    ["sent Bearer 12|s3cret to it", "sent Bearer *** to it"],
    ["Invalid Bearer access_token: s3cret", "Invalid Bearer ***: ***"],
    ["[Bearer s3cret]: 401,retry", "[Bearer ***]: 401,retry"],
    ["{Authorization=Bearer s3cret, Accept=json}", "{Authorization=Bearer ***, Accept=json}"],
    ["Authorization=Bearer Bearer s3cret", "Authorization=Bearer Bearer ***"],
    ["token = Token s3cret", "token = Token ***"],
    ["Authorization: Bearer s3cret\\r\\nx-api-key: s3cret", "Authorization: Bearer ***\\nx-api-key: ***"],
    ["password=topsecret: denied", "password=*** denied"],
    ["sent Basic dTpw", "sent Basic ***"],
    ["Authorization: Token abcdef", "Authorization: Token ***"],
    ["X-Api-Key: abcdef was refused", "X-Api-Key: *** was refused"],
    ["Cookie: sid=s3cret; b=s3cret refused", "Cookie: *** refused"],
    ['{"client_secret":"s3 \\"cret","code":"x"}', '{"client_secret":"***","code":"x"}'],
    ['{\\"refreshToken\\": \\"s3cret\\",\\"a\\":1}', '{\\"refreshToken\\": \\"***\\",\\"a\\":1}'],
    ['{"password":1234,"code":7}', '{"password":***,"code":7}'],
    ["{ apiKey: 's3cret', code: 7 }", "{ apiKey: '***', code: 7 }"],
    ["Server=db;Password=s3;cret;Database=shop", "Server=db;Password=***;Database=shop"],
    ["AWS_SECRET_ACCESS_KEY=s3/cret+ is wrong", "AWS_SECRET_ACCESS_KEY=*** is wrong"],
    ["password: hunter2 is wrong", "password: *** is wrong"],
    ["https://0123456789abcdef01234@host/repo", "https://***@host/repo"],
    ["pg://app:s3cret@db/x,card_declined,a@example.com", "pg://app:***@db/x,card_declined,a@example.com"],
  ])("%s is masked", async (message, masked) => {
    expect(await errorFor(new Error(message))).toBe(`Error: ${masked}`);
  });

  test.each([
    '{"url":"https://pay.example.com","code":"card_declined","email":"a@example.com"}',
    "https://pay.example.com:8443,card_declined,a@example.com",
    "https://pay.example.com,code:card_declined,a@example.com",
    "redis://cache:6379/0?code=card_declined&user=a@example.com",
    "Unexpected token: '}'; password: String should be longer",
    "Could not refresh the token: connection refused",
    "The Bearer token has expired, and Basic authentication needs the Basic plan",
    "api_key: must be string; password: required; accessToken: Too small",
    "max_tokens=4096 next_token=abc key=orders/7 author=Ann",
  ])("%s is left as it is", async (message) => {
    expect(await errorFor(new Error(message))).toBe(`Error: ${message}`);
  });

  test.each([
    ["a message", (text) => errorFor(new Error(text), { maxResultChars: 200 })],
    ["a thrown object", (text) => errorFor({ text }, { maxResultChars: 200 })],
    ["a returned error", (text) => textFor([new Error(text)], { maxResultChars: 200 })],
  ])("no cut of %s lets a part of a secret out", async (_, textOf) => {
    const secrets = "pg://app:QQQQQQQQQQ@db api_key=QQQQQQQQQQ Bearer QQQQQQQQQQ";
    for (let shift = 0; shift < 90; shift += 7) {
      const edge = ".".repeat(shift);
      expect(await textOf(`${edge} ${secrets} ${"~".repeat(200_000)} ${secrets} ${edge}`)).not.toContain("Q");
    }
  });

  largeTest(
    "a secret or a name of megabytes is read, also where V8 no longer optimises patterns",
    async () => {
      const starts = ["Bearer ", "Basic ", "cookie: ", "token=", 'token="', "--password "];
      const { stdout } = await runScript("__tests__/support/long-texts.ts", { args: starts });
      expect(stdout.trim().split("\n")).toEqual([...starts.map((start) => `Error: ${start}***`), "Report"]);
    },
  );

  test.each([
    "://a:",
    "://a:@",
    "token:",
    'token="',
    "token: a ",
    "Bearer ",
    "cookie:a=;",
    "\n at 1:1:",
    "\\",
  ])("a megabyte of %j is masked whole", async (unit) => {
    const message = unit.repeat(1e6 / unit.length);
    expect(await errorFor(new Error(message), { maxResultChars: Infinity })).toMatch(/^Error: /);
  });

  test("an error that lists itself has an end", async () => {
    const error = new AggregateError([new Error("a")]);
    error.errors.push(error, error);
    expect(await errorFor(error)).toMatch(/^Error: a; AggregateError; AggregateError$/);
  });
});

describe("outcomes", () => {
  const FAILURES = [
    ["timed out", never, { timeoutMs: 1 }, /may have taken effect/],
    ["was refused", () => 1, { stopReason: "max_tokens" }, /did not run/],
    ["lost its result", () => [never()], {}, /did run, but its result was not sent/],
  ];

  describe.each([
    ["hides the cause", () => "Failed.", 100_000],
    ["throws", () => JSON.parse("{"), 100_000],
    ["gives too much text", () => "x".repeat(1e6), 200],
    ["is absent and the limit is tiny", undefined, 1],
  ])("when formatError %s", (_, formatError, maxResultChars) => {
    test.each(FAILURES)("the model reads the outcome of a call that %s", async (_, run, options, outcome) => {
      const text = said(await answerOf(run, { ...options, formatError, maxResultChars }));
      expect(text).toMatch(outcome);
      expect(text.length).toBeLessThanOrEqual(Math.max(maxResultChars, 100));
    });
  });

  test("an outcome that the text already states is not repeated", async () => {
    const text = await errorFor(notRun("it is closed"), { formatError: ({ message }) => message });
    expect(text).toBe("The tool did not run: it is closed.");
  });

  test("a tool can state its own outcome", async () => {
    expect(await errorFor(new ToolFailure("unknown", "The bank did not answer."))).toBe(
      "Error: The bank did not answer.\nIts outcome is unknown: it may have taken effect.",
    );
  });

  test.each([
    [new Error("no"), "failed"],
    [null, "failed"],
    [notRun("it is closed"), "not_run"],
    [outcomeUnknown("hung up"), "unknown"],
    [resultLost("too odd"), "unknown"],
  ])("the outcome of %p is %s", (error, outcome) => {
    expect(outcomeOf(error)).toBe(outcome);
  });
});
