import type { BedrockRuntimeClient, Message } from "@aws-sdk/client-bedrock-runtime";
import type { Cure } from "../view/omissions.js";
import { omit } from "../support/values.js";
import { memoryOf, type ClientMemory } from "./client/client-memory.js";
import { traitsOf, type ModelFamily } from "./families/families.js";
import { markersOf, type Markers } from "./families/leak-markers.js";
import { ModelFit, type FitOptions, type Terms } from "./build-request.js";
import { withConcessions, type Attempt } from "./refusals/recovery.js";
import { Transport } from "./wire/transport.js";

const BLIND_CURE_MS = 3_600_000;

export interface ModelChoice {
  modelId: string;
  client: BedrockRuntimeClient;
  modelFamily: ModelFamily | undefined;
}

/** Where a conversation keeps what it has given up, beside the client. */
export interface CureKeeper {
  /** Whole, whatever a hook leaves out of a request. */
  history(): Message[];
  /** Less a question that nothing has answered yet, unless that is all there is. */
  beforeQuestion(): Message[];
  /** With a store, which knows its own chat. The client can only guess it from the history. */
  stored: readonly Cure[] | undefined;
  keep(cure: Cure): void;
}

/** One model as one run knows it: by the table, by what its client has learned, and by this conversation's cures. */
export class Model {
  readonly fit: ModelFit;
  readonly memory: ClientMemory;
  readonly markers: Markers;
  readonly transport: Transport;
  #terms: Terms;
  #isSimplified: boolean;

  constructor(
    readonly choice: ModelChoice,
    options: FitOptions,
    private readonly keeper: CureKeeper,
  ) {
    const { modelId, modelFamily, client } = choice;
    this.fit = new ModelFit(options);
    this.memory = memoryOf(client);
    this.transport = new Transport(client);
    this.markers = markersOf(modelId, modelFamily);
    const cures = (keeper.stored ?? this.memory.curesFor(keeper.history()))
      .filter((cure) => cure.modelId === modelId)
      .map(asItHoldsNow);
    const byTable = { traits: traitsOf(modelId, modelFamily), blocks: {} };
    this.#terms = withConcessions(byTable, [{ traits: this.memory.lessonsOn(modelId) }, ...cures]);
    this.#isSimplified = cures.some(({ isBlind }) => isBlind);
  }

  get terms(): Terms {
    return this.#terms;
  }

  /** Whether the way out has taken something from the request as a whole, such as streaming. */
  get isSimplified(): boolean {
    return this.#isSimplified;
  }

  /** Bedrock has accepted a request that gave these up. */
  adopt(attempts: Attempt[]): void {
    if (attempts.length === 0) return;
    const { modelId } = this.choice;
    this.#terms = withConcessions(this.#terms, attempts);
    for (const { lasts, traits = {} } of attempts) {
      if (lasts === "model" || lasts === "client") this.memory.learn(modelId, traits);
    }

    const lasting = attempts.filter(({ lasts }) => lasts === "model" || lasts === "conversation");
    const isBlind = lasting.some(
      ({ cause, traits }) => cause === "extras" || (cause === "form" && traits?.streams === false),
    );
    this.#isSimplified ||= isBlind;
    if (lasting.length === 0) return;
    const cure: Cure = {
      modelId,
      isBlind,
      at: Date.now(),
      traits: Object.fromEntries(lasting.flatMap(({ traits = {} }) => Object.entries(traits))),
      blocks: Object.fromEntries(lasting.flatMap(({ blocks = {} }) => Object.entries(blocks))),
    };
    this.keeper.keep(cure);
    // Chats may share an opening. What is wrong with a block is wrong in each, but a length or a guess is this one's.
    const isAboutBlocks = !isBlind && lasting.every(({ cause }) => cause === "row" || cause === "form");
    this.memory.keep(isAboutBlocks ? this.keeper.beforeQuestion() : this.keeper.history(), cure);
  }
}

/** The refusal may have been a passing one, and going without streaming or the cache costs something on every turn. */
function asItHoldsNow(cure: Cure): Cure {
  if (!cure.isBlind || Date.now() - cure.at < BLIND_CURE_MS) return cure;
  return { ...cure, isBlind: false, traits: omit(cure.traits, "streams", "cache", "nativeOutput") };
}
