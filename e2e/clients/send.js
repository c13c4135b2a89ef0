// Sends events with each real client: node send.js URL SECRET COUNT. Event n of a client has the id "CLIENT-n".
// The analytics SDKs retry by themselves. The others only sign or format a request, and are retried as their services do.
import { setTimeout as sleep } from "node:timers/promises";
import { sign } from "@octokit/webhooks-methods";
import Rudder from "@rudderstack/rudder-sdk-node";
import { Analytics } from "@segment/analytics-node";
import { CloudEvent, HTTP } from "cloudevents";
import { Webhook } from "standardwebhooks";
import Stripe from "stripe";

const [url, secret, count] = process.argv.slice(2);

/** @typedef {{headers: Record<string, any>, body?: any}} Message */

/**
 * @param {string} path
 * @param {() => Message | Promise<Message>} build builds and signs the request for each attempt
 */
async function deliver(path, build) {
  for (let attempt = 0; attempt < 600; attempt++) {
    const reply = await fetch(url + path, { method: "POST", ...(await build()) }).catch(() => null);
    const text = await reply?.text().catch(() => "");
    if (reply?.ok) return;
    if (reply && reply.status < 500) throw new Error(`${path}: ${reply.status} ${text}`);
    await sleep(100);
  }
  throw new Error(`${path} never answered`);
}

/** @param {unknown} error */
function fail(error) {
  console.error(error);
  process.exit(1);
}

const segment = new Analytics({ writeKey: secret, host: url, flushAt: 5, flushInterval: 50, maxRetries: 20 });
segment.on("error", fail);
const rudder = new Rudder(secret, { dataPlaneUrl: url, flushAt: 5, flushInterval: 50, retryCount: 12, logLevel: "error", errorHandler: fail });

/** @param {string} id */
const cloudEvent = (id) => new CloudEvent({ id, source: "/shop", type: "paid", data: { note: "é" } });
/** @param {string} id */
const webhook = (id) => JSON.stringify({ id, type: "paid", note: "é" }, null, 2);
const bearer = { authorization: `Bearer ${secret}` };
/** @param {Message} message */
const withToken = ({ headers, body }) => ({ headers: { ...headers, ...bearer }, body });

/** @type {Record<string, (id: string) => Promise<unknown>>} */
const clients = {
  segment: (messageId) => new Promise((done) => segment.track({ messageId, userId: "ada", event: "Paid" }, done)),
  // @ts-expect-error the SDK accepts messageId, but its type declarations omit it
  rudder: (messageId) => new Promise((done) => rudder.track({ messageId, userId: "ada", event: "Paid" }, done)),
  binary: (id) => deliver("/cloudevents", () => withToken(HTTP.binary(cloudEvent(id)))),
  structured: (id) => deliver("/cloudevents", () => withToken(HTTP.structured(cloudEvent(id)))),
  batched: (id) =>
    deliver("/cloudevents", () => ({
      headers: { "content-type": "application/cloudevents-batch+json", ...bearer },
      body: JSON.stringify([cloudEvent(id), cloudEvent("batched-0")]),
    })),
  github: (id) =>
    deliver("/github", async () => ({
      headers: { "x-github-event": "push", "x-github-delivery": id, "x-hub-signature-256": await sign(secret, webhook(id)) },
      body: webhook(id),
    })),
  stripe: (id) =>
    deliver("/stripe", () => ({
      headers: { "stripe-signature": Stripe.webhooks.generateTestHeaderString({ payload: webhook(id), secret }) },
      body: webhook(id),
    })),
  standard: (id) =>
    deliver("/standard", () => {
      const now = new Date();
      const signature = new Webhook(secret).sign(id, now, webhook(id));
      return {
        headers: { "webhook-id": id, "webhook-timestamp": Math.floor(now.getTime() / 1000), "webhook-signature": signature },
        body: webhook(id),
      };
    }),
};

await Promise.all(
  Object.entries(clients).map(async ([name, send]) => {
    const sending = [];
    for (let n = 0; n < Number(count); n++) {
      sending.push(send(`${name}-${n}`));
      await sleep(10);
    }
    await Promise.all(sending);
  }),
);
process.exit(0);
