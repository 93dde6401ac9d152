import assert from "node:assert/strict";
import test from "node:test";
import cosmosServer from "@vercel/cosmosdb-server";
import * as support from "./support.mjs";

const KEY = Buffer.from("this server checks no key").toString("base64");

test("@vercel/cosmosdb-server is planned rightly, refused as not atomic, and left as it was", async (t) => {
  t.mock.method(console, "error", () => {}); // where the server logs each batch that it cannot finish
  const endpoint = `http://127.0.0.1:${await support.listen(t, cosmosServer.createHttpServer())}`;
  const rows = support.sample(["t1", "Zürich"]);
  const container = await support.loadShop(t, endpoint, KEY, rows);
  const cosmid = support.cosmidFor(support.scratchFolder(t), endpoint, KEY);
  const everything = async () => (await container.items.readAll().fetchAll()).resources;
  const before = await everything();
  assert.equal(before.length, rows.length);

  const expected = rows
    .filter(({ document, newId }) => document.id !== newId)
    .map(({ document, newId }) => ["rewrite", document.TenantId, document.id, newId].join(" "));
  for (const [code, ...words] of [[2, "audit"], [2, "audit", "--full"], [0, "plan", "--run", "plan.run"]]) {
    const { out } = await cosmid(code, ...words, ...support.SOURCE, "--format", "jsonl");
    const findings = out.trim().split("\n").map((line) => JSON.parse(line));
    const found = findings.map((one) => [one.status, one.partition_key[0], one.id, one.new_id].join(" "));
    assert.deepEqual(found.sort(), expected.sort());
  }

  assert.match((await cosmid(1, "apply", "plan.run")).err, /unsafe to write to/);
  assert.deepEqual(await everything(), before); // etags and all
});
