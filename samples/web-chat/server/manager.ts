// What the manager's page lists and decides.
import { ConversationError, loadTranscript, runConversation, type Decision } from "converse-tools";
import { z } from "zod";
import type { Agent } from "./agent.js";
import type { RefundCase, RefundOutcome, Verdict } from "./api-types.js";
import { HttpError } from "./http.js";
import type { RefundRequest, RefundRequests } from "./refund-requests.js";
import type { Shop } from "./shop.js";
import { paymentKey } from "./tools.js";

const verdictBody = z.discriminatedUnion("approved", [
  z.object({ approved: z.literal(true), amountCents: z.int().positive() }),
  z.object({ approved: z.literal(false) }),
]);

export function managerDesk(agent: Agent, shop: Shop, requests: RefundRequests) {
  /** What the conversation says of the call. Nothing, if its run has yet to pause. */
  async function statusInChat({ conversationId, toolUseId, isDecided }: RefundRequest) {
    const { state, exchanges } = await loadTranscript(agent.store, conversationId, { last: 1 });
    const call = exchanges
      .flatMap(({ earlierCalls, replies }) => [...earlierCalls, ...replies.flatMap(({ calls }) => calls)])
      .find((call) => call.toolUseId === toolUseId);
    if (call?.isRefused) return "declined";
    if (call?.result) return call.result.outcome === "not_run" ? "withdrawn" : "failed";
    if (state === "running") return isDecided ? "approved" : undefined;
    if (!call) return "withdrawn";
    if (state === "paused") return call.waitsFor ? "waiting" : "approved";
    // Its process died. The library never starts such a call again.
    return isDecided ? "failed" : undefined;
  }

  /** A run can fail after it has paid, and succeed though the payment failed. So the payments have the last word. */
  async function outcomeOf(request: RefundRequest): Promise<RefundOutcome | undefined> {
    const { id, conversationId, toolUseId, closedAs } = request;
    const inChat = closedAs ?? (await statusInChat(request));
    // Read after the chat, so that a payment made meanwhile is not taken for a failure.
    const paidCents = await shop.paidCents(paymentKey(conversationId, toolUseId));
    const status = paidCents === undefined ? inChat : "paid";
    if (!closedAs && status && status !== "waiting" && status !== "approved")
      await requests.markDecided(id, status);
    return status && { status, paidCents: paidCents ?? 0 };
  }

  async function caseOf(request: RefundRequest): Promise<RefundCase | undefined> {
    const { id, customerId, input, words, photoCount } = request;
    const outcome = await outcomeOf(request);
    const order = await shop.find({ customerId, orderId: input.orderId });
    const leftCents = order ? order.totalCents - order.refundedCents : 0;
    return outcome && { id, customerId, input, item: order?.item, leftCents, words, photoCount, outcome };
  }

  /** A stop or a crash can come between an approval and its payment, and then only a new run starts the payment. */
  async function payIfLeftApproved({ customerId, conversationId, isDecided, closedAs }: RefundRequest) {
    if (!isDecided || closedAs) return;
    const { state, exchanges } = await loadTranscript(agent.store, conversationId, { last: 1 });
    const calls = exchanges[0]?.replies.at(-1)?.calls ?? [];
    if (state !== "paused" || calls.some(({ waitsFor }) => waitsFor)) return;
    await runConversation(agent.optionsFor({ customerId, conversationId })).catch(console.error);
  }

  async function list(): Promise<RefundCase[]> {
    const recent = await requests.recent();
    await Promise.all(recent.map(payIfLeftApproved));
    const cases = await Promise.all(recent.map(caseOf));
    return cases.filter((refund) => refund !== undefined);
  }

  /** Gives the case as it stands afterwards, however the run ended. */
  async function decide(id: number, body: unknown): Promise<RefundCase | undefined> {
    const verdict = verdictBody.parse(body);
    const request = await requests.find(id);
    const refund = request && (await caseOf(request));
    if (!request || refund?.outcome.status !== "waiting")
      throw new HttpError(409, "This was already decided, so that click changed nothing.");

    const { customerId, conversationId, toolUseId } = request;
    const decisions = { [toolUseId]: decisionOn(refund, verdict) };
    await requests.markDecided(id);
    try {
      await runConversation({ ...agent.optionsFor({ customerId, conversationId }), decisions });
    } catch (error) {
      const isBusy = error instanceof ConversationError && error.code === "conflict";
      if (isBusy) throw new HttpError(409, "Someone else was at work on this chat.");
      console.error(error);
    }
    return caseOf({ ...request, isDecided: true });
  }

  async function photo(id: number, index: number): Promise<Response> {
    const found = await requests.photo(id, index);
    if (!found) throw new HttpError(404, "Not found.");
    const bytes = Buffer.from(found.url.slice(found.url.indexOf(",") + 1), "base64");
    return new Response(bytes, { headers: { "content-type": found.mediaType } });
  }

  return { list, decide, photo };
}

function decisionOn({ input, leftCents }: RefundCase, verdict: Verdict): Decision {
  if (!verdict.approved) return { approved: false, reason: "A manager declined it." };
  const { amountCents } = verdict;
  if (leftCents === 0) throw new HttpError(400, "Nothing is left to refund on this order.");
  if (amountCents > leftCents) throw new HttpError(400, "That is more than is left to refund on this order.");
  if (amountCents === input.amountCents) return { approved: true };
  return { approved: true, input: { ...input, amountCents } };
}
