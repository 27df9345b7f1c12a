import type { BedrockRuntimeClient } from "@aws-sdk/client-bedrock-runtime";
import type { Omission } from "../view/omissions.js";
import { memoryOf, type ClientMemory } from "./client/client-memory.js";
import { AdaptedHistory } from "./families/adapted-history.js";
import { narrowed, traitsOf, type ModelFamily, type Traits } from "./families/families.js";
import { markersOf, type Markers } from "./families/leak-markers.js";
import { Transport } from "./wire/transport.js";

export interface ModelChoice {
  modelId: string;
  client: BedrockRuntimeClient;
  modelFamily: ModelFamily | undefined;
}

/** One model as one run knows it: by the table, and by what its client has learned. */
export class Model {
  readonly traits: Traits;
  readonly memory: ClientMemory;
  readonly markers: Markers;
  readonly transport: Transport;
  readonly adapted = new AdaptedHistory();
  /** The omissions that hold for this run alone. */
  readonly passingOmissions: Omission[] = [];

  constructor(readonly choice: ModelChoice) {
    const { modelId, modelFamily, client } = choice;
    this.memory = memoryOf(client);
    this.traits = narrowed(traitsOf(modelId, modelFamily), this.memory.lessonsOn(modelId));
    this.transport = new Transport(client);
    this.markers = markersOf(modelId, modelFamily);
  }

  /** Those of a conversation that are left to apply for this model. A compaction has been applied before any hook. */
  omissionsAmong(all: readonly Omission[]): Omission[] {
    const own = all.filter(
      ({ modelId = this.choice.modelId, why }) => modelId === this.choice.modelId && why !== "compacted",
    );
    return [...own, ...this.passingOmissions];
  }

  traitsUnder(omissions: readonly Omission[]): Traits {
    return omissions.reduce((traits, omission) => narrowed(traits, omission.traits), this.traits);
  }
}
