import assert from "node:assert/strict";
import test from "node:test";
import * as support from "./support.mjs";

test("the official SDK loads documents, and finds them at their new ids", async (t) => {
  const { endpoint, key } = await support.startSimulator(t);
  const rows = support.sample(["t1", "Zürich日本😀", 42, true, null]);
  const container = await support.loadShop(t, endpoint, key, rows);
  const cosmid = support.cosmidFor(support.scratchFolder(t), endpoint, key);

  // The SDK cannot put # or ? in a URL, so it looks by query.
  async function find(id, partitionKey) {
    const query = { query: "SELECT * FROM c WHERE c.id = @id", parameters: [{ name: "@id", value: id }] };
    const { resources } = await container.items.query(query, { partitionKey: [partitionKey] }).fetchAll();
    return resources.map(support.withoutSystemProperties);
  }

  await cosmid(2, "audit", ...support.SOURCE);
  await cosmid(0, "plan", ...support.SOURCE, "--run", "plan.run");
  await cosmid(0, "apply", "plan.run");
  await cosmid(0, "verify", "plan.run");
  assert.equal((await container.items.readAll().fetchAll()).resources.length, rows.length);
  for (const { document, newId } of rows) {
    assert.deepEqual(await find(newId, document.TenantId), [{ ...document, id: newId }]);
    const { statusCode } = await container.item(document.id, document.TenantId).read();
    assert.equal(statusCode, newId === document.id ? 200 : 404);
  }

  await cosmid(0, "revert", "plan.run");
  for (const { document } of rows) {
    const { resource } = await container.item(document.id, document.TenantId).read();
    assert.deepEqual(support.withoutSystemProperties(resource), document);
  }
});
