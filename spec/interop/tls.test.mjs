import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import test from "node:test";
import { createServer } from "node:tls";
import * as support from "./support.mjs";

// Puts TLS before the simulator, with a self-signed certificate for `subject` in NAME.pem.
async function startFront(t, folder, name, subject, behind) {
  const command = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=${name}`;
  const rest = ["-addext", `subjectAltName=${subject}`, "-keyout", `${name}.key`, "-out", `${name}.pem`];
  execFileSync("openssl", [...command.split(" "), ...rest], { cwd: folder, stdio: "pipe" });
  const [key, cert] = ["key", "pem"].map((extension) => readFileSync(join(folder, `${name}.${extension}`)));
  const front = { bytes: 0 };
  const server = createServer({ key, cert }, (socket) => {
    socket.on("data", (chunk) => (front.bytes += chunk.length));
    pipeline(socket, connect(new URL(behind).port, "127.0.0.1"), socket, () => {});
  });
  front.endpoint = `https://127.0.0.1:${await support.listen(t, server)}`;
  return front;
}

test("TLS is verified, and --ca-file trusts one certificate for its own host", async (t) => {
  const { endpoint, key } = await support.startSimulator(t);
  await support.loadShop(t, endpoint, key, support.sample(["t1"]));
  const folder = support.scratchFolder(t);
  const right = await startFront(t, folder, "right", "IP:127.0.0.1", endpoint);
  const misnamed = await startFront(t, folder, "misnamed", "DNS:other.invalid", endpoint);

  for (const [front, ...options] of [
    [right],
    [right, "--ca-file", "misnamed.pem"],
    [right, "--ca-file", "rules.lua"],
    [misnamed, "--ca-file", "misnamed.pem"],
  ]) {
    const { err } = await support.cosmidFor(folder, front.endpoint, key)(1, "audit", ...support.SOURCE, ...options);
    assert.match(err, /^cosmid: .*certificate is not trusted.*--ca-file\n$/);
    assert.equal(front.bytes, 0);
  }

  const cosmid = support.cosmidFor(folder, right.endpoint, key);
  assert.match((await cosmid(1, "audit", ...support.SOURCE, "--ca-file", "absent.pem")).err, /absent.pem: No such/);
  await cosmid(0, "plan", ...support.SOURCE, "--run", "plan.run", "--ca-file", "right.pem");
  await cosmid(0, "apply", "plan.run"); // the run file remembers the certificate's path
  await cosmid(0, "verify", "plan.run");
});
