// DynamoDB and Bedrock on loopback, with the template's tables and one order.
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import {
  CreateTableCommand,
  DynamoDBClient,
  PutItemCommand,
  waitUntilTableExists,
} from "@aws-sdk/client-dynamodb";
import { createClient } from "converse-tools";
import { startLocalBedrock, type Script } from "converse-tools/testing";
import dynalite from "dynalite";
import type { Services } from "../services.js";

export const ORDER = { customerId: "customer-1", orderId: "17" };

export async function startLocalAws(script: Script) {
  const bedrock = await startLocalBedrock(script);
  const database = dynalite({ createTableMs: 0 }).listen(0, "127.0.0.1");
  await once(database, "listening");
  const dynamoUrl = `http://127.0.0.1:${(database.address() as AddressInfo).port}`;
  const tables = { conversations: "conversations", orders: "orders", approvals: "approvals" };
  const clients: { destroy(): void }[] = [];

  /** New clients, as a new process would have. */
  function connect(log: Services["log"] = () => {}): Services {
    const config = { region: "us-east-1", credentials: { accessKeyId: "local", secretAccessKey: "local" } };
    const own = {
      bedrock: createClient({ ...config, endpoint: bedrock.url }),
      dynamo: new DynamoDBClient({ ...config, endpoint: dynamoUrl }),
    };
    clients.push(own.bedrock, own.dynamo);
    return { ...own, modelId: "us.anthropic.claude-haiku-4-5-20251001-v1:0", tables, log };
  }

  async function close() {
    for (const client of clients) client.destroy();
    await bedrock.close();
    database.closeAllConnections();
    await new Promise((resolve) => database.close(resolve));
  }

  const { dynamo } = connect();
  await createTable(dynamo, tables.conversations, "id", "seq", "N");
  await createTable(dynamo, tables.orders, "customerId", "orderId", "S");
  await createTable(dynamo, tables.approvals, "queue", "id", "S");
  const Item = {
    customerId: { S: ORDER.customerId },
    orderId: { S: ORDER.orderId },
    item: { S: "Teapot" },
    totalCents: { N: "4200" },
  };
  await dynamo.send(new PutItemCommand({ TableName: tables.orders, Item }));
  return { bedrock, dynamoUrl, connect, close };
}

async function createTable(
  client: DynamoDBClient,
  TableName: string,
  partitionKey: string,
  sortKey: string,
  sortType: "S" | "N",
) {
  const command = new CreateTableCommand({
    TableName,
    BillingMode: "PAY_PER_REQUEST",
    AttributeDefinitions: [
      { AttributeName: partitionKey, AttributeType: "S" },
      { AttributeName: sortKey, AttributeType: sortType },
    ],
    KeySchema: [
      { AttributeName: partitionKey, KeyType: "HASH" },
      { AttributeName: sortKey, KeyType: "RANGE" },
    ],
  });
  await client.send(command);
  await waitUntilTableExists({ client, minDelay: 0.01, maxWaitTime: 10 }, { TableName });
}
