import type { ApplyGuardrailRequest, ApplyGuardrailResponse } from "@aws-sdk/client-bedrock-runtime";
import { sendError, sendJson } from "./respond.js";
import type { Response } from "./server.js";
import type { GuardrailScript, LocalGuardrailRequest, LocalVerdict } from "./types.js";

const MAX_CHARS = 25_000;

export async function applyGuardrail(
  fields: ApplyGuardrailRequest,
  { script, requests }: { script: GuardrailScript; requests: LocalGuardrailRequest[] },
  response: Response,
): Promise<void> {
  const request = { ...fields, text: (fields.content ?? []).map(({ text }) => text?.text ?? "").join("\n") };
  const index = requests.push(request) - 1;
  if (request.text.length > MAX_CHARS) {
    return sendError(response, { name: "ThrottlingException", message: "The input text is too long." });
  }
  const verdict = typeof script === "function" ? await script(request, index) : script[index];
  if (verdict === undefined)
    throw new Error(`the guardrail's script has no verdict for request ${index + 1}`);
  if (typeof verdict === "object" && "error" in verdict) return sendError(response, verdict.error);
  sendJson(response, responseTo(request.text, verdict));
}

function responseTo(
  text: string,
  verdict: Exclude<LocalVerdict, { error: unknown }>,
): Partial<ApplyGuardrailResponse> {
  const passed = { action: "NONE" as const, outputs: [], assessments: [{}] };
  const action = "GUARDRAIL_INTERVENED";
  if (verdict === "pass") return passed;
  if (verdict === "block") {
    const contentPolicy = {
      filters: [{ type: "PROMPT_ATTACK", confidence: "HIGH", action: "BLOCKED" } as const],
    };
    return { action, outputs: [{ text: "The guardrail blocked this." }], assessments: [{ contentPolicy }] };
  }

  const regexes: { name: string; match: string; action: "ANONYMIZED" }[] = [];
  let masked = text;
  for (const [name, pattern] of Object.entries(verdict.mask)) {
    masked = masked.replaceAll(pattern, (match) => {
      regexes.push({ name, match, action: "ANONYMIZED" });
      return `{${name}}`;
    });
  }
  if (regexes.length === 0) return passed;
  const sensitiveInformationPolicy = { piiEntities: [], regexes };
  return { action, outputs: [{ text: masked }], assessments: [{ sensitiveInformationPolicy }] };
}
