// What the checks share: a scratch folder for cosmid, the simulator, and the sample documents.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { CosmosClient } from "@azure/cosmos";

const RULES = `return { from = "ef10", to = "ef11", connection_mode = "direct", entities = {
  OrderLine = { container = "Orders", key = { "TenantId", "OrderId", "Sku" }, partition_key = { "TenantId" } } } }`;

export const SOURCE = ["rules.lua", "--database", "shop"];

// Each row is a Sku, the id that EF 10 gives it, and the id that EF 11 does.
const IDS = [
  ["gift#card", "o-1|gift^23card", "o-1|gift#card"],
  ["what?", "o-1|what^3F", "o-1|what?"],
  ["é|日本#", "o-1|é^|日本^23", "o-1|é^|日本#"],
  ["shoes^2Fred", "o-1|shoes^2Fred", "o-1|shoes^2Fred"],
  ["plain", "o-1|plain", "o-1|plain"],
];

export function sample(tenants) {
  return tenants.flatMap((TenantId) =>
    IDS.map(([Sku, id, newId]) => {
      const rest = { Price: 4.5, Tags: [], Map: {}, None: null, Inner: { id: "x", _ts: 1 } };
      return { newId, document: { id, TenantId, $type: "OrderLine", OrderId: "o-1", Sku, ...rest } };
    }),
  );
}

export function withoutSystemProperties({ _rid, _self, _etag, _attachments, _ts, ...document }) {
  return document;
}

// Creates shop/Orders through the SDK.
export async function loadShop(t, endpoint, key, rows) {
  const client = new CosmosClient({ endpoint, key, connectionPolicy: { enableEndpointDiscovery: false } });
  t.after(() => client.dispose());
  const { database } = await client.databases.create({ id: "shop" });
  const { container } = await database.containers.create({ id: "Orders", partitionKey: { paths: ["/TenantId"] } });
  for (const { document } of rows) await container.items.create(document);
  return container;
}

export function scratchFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), "cosmid-interop-"));
  t.after(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "rules.lua"), RULES);
  return folder;
}

// Returns a function that runs cosmid and requires an exit code.
export function cosmidFor(folder, endpoint, key) {
  const options = { cwd: folder, env: { COSMOS_CONNECTION_STRING: `AccountEndpoint=${endpoint};AccountKey=${key};` } };
  return async (expected, ...words) => {
    const result = await new Promise((resolve) => {
      const done = (error, out, err) => resolve({ code: error ? error.code : 0, out, err });
      execFile(process.env.COSMID, words, options, done);
    });
    assert.equal(result.code, expected, result.out + result.err);
    assert.doesNotMatch(result.err, /traceback/);
    assert.ok(!(result.out + result.err).includes(key));
    return result;
  };
}

// Resolves to the simulator's endpoint and key.
export async function startSimulator(t) {
  const main = fileURLToPath(new URL("../simulator/main.lua", import.meta.url));
  const child = spawn("lua5.4", [main], { stdio: ["pipe", "pipe", "inherit"] });
  t.after(() => child.stdin.end());
  const [endpoint] = await once(createInterface(child.stdout), "line");
  const reply = await fetch(new URL("/_sim/info", endpoint), { method: "POST", body: "{}" });
  return { endpoint, key: (await reply.json()).key };
}

// Resolves to the port.
export async function listen(t, server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  return server.address().port;
}
