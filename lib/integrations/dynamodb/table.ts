import {
  DeleteItemCommand,
  PutItemCommand,
  QueryCommand,
  type AttributeValue,
  type DynamoDBClient,
} from "@aws-sdk/client-dynamodb";
import { ConversationError } from "../../index.js";

export type Item = Record<string, AttributeValue>;

export interface Condition {
  ConditionExpression: string;
  ExpressionAttributeValues?: Item;
}

/** The items whose `seq` is from `from` to `to`, both included. A part's `seq` is too long for a number. */
export interface Span {
  from: number | string;
  to: number | string;
  limit?: number;
  isDescending?: boolean;
  /** Fewer attributes save bytes on the wire, but no read units. */
  attributes?: string;
}

export type Table = ReturnType<typeof openTable>;

const LARGEST_LIMIT = 2 ** 31 - 1;

/** The three requests that the store makes. Each needs an IAM action, so a fourth would break deployments. */
export function openTable(client: DynamoDBClient, TableName: string) {
  function explain(cause: unknown, action: string): unknown {
    const { name, message: text } = cause as Error;
    const said = `DynamoDB said: ${text}`;
    if (name === "ResourceNotFoundException") {
      const message = `The table "${TableName}" does not exist in the client's account and region. ${said}`;
      return new ConversationError("invalid_request", message, { cause });
    }
    if (name === "ValidationException" && /key|schema/i.test(said)) {
      const message = `The table "${TableName}" must have the keys \`id\` (string, partition) and \`seq\` (number, sort). ${said}`;
      return new ConversationError("invalid_request", message, { cause });
    }
    if (name === "AccessDeniedException") {
      const message = `The store needs dynamodb:${action} on the table "${TableName}". ${said}`;
      return new ConversationError("access_denied", message, { cause });
    }
    return cause;
  }

  async function metCondition(write: Promise<unknown>, action: string): Promise<boolean> {
    try {
      await write;
      return true;
    } catch (error) {
      if ((error as Error).name === "ConditionalCheckFailedException") return false;
      throw explain(error, action);
    }
  }

  async function* pages(id: string, span: Span): AsyncGenerator<Item[]> {
    let left = span.limit ?? Infinity;
    let startKey: Item | undefined;
    do {
      const command = new QueryCommand({
        TableName,
        KeyConditionExpression: "id = :id AND seq BETWEEN :from AND :to",
        ExpressionAttributeValues: {
          ":id": { S: id },
          ":from": { N: `${span.from}` },
          ":to": { N: `${span.to}` },
        },
        ProjectionExpression: span.attributes,
        ScanIndexForward: !span.isDescending,
        Limit: left <= LARGEST_LIMIT ? left : undefined,
        ExclusiveStartKey: startKey,
        ConsistentRead: true,
      });
      const { Items = [], LastEvaluatedKey } = await client.send(command).catch((error: unknown) => {
        throw explain(error, "Query");
      });
      yield Items;
      left -= Items.length;
      startKey = LastEvaluatedKey;
    } while (startKey && left > 0);
  }

  return {
    pages,

    async query(id: string, span: Span): Promise<Item[]> {
      const items: Item[] = [];
      for await (const page of pages(id, span)) items.push(...page);
      return items;
    },

    /** False if the condition does not hold. */
    put(Item: Item, condition?: Condition): Promise<boolean> {
      return metCondition(client.send(new PutItemCommand({ TableName, Item, ...condition })), "PutItem");
    },

    /** Only while the item belongs to the same conversation: a new one may have taken over the id. */
    remove({ id, seq, firstWriteId }: Item): Promise<boolean> {
      const command = new DeleteItemCommand({
        TableName,
        Key: { id, seq } as Item,
        ConditionExpression: "firstWriteId = :first",
        ExpressionAttributeValues: { ":first": firstWriteId } as Item,
      });
      return metCondition(client.send(command), "DeleteItem");
    },
  };
}
