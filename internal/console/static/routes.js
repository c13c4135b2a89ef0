import { callAPI } from "./api.js";
import { createActionHandler } from "./app.js";
import { h } from "./dom.js";
import { formatPageURL, renderEmptyState, renderEventLink, renderField, renderHeading, renderJSON, renderStatusText, renderTable } from "./widgets.js";

/** @type {Page} */
export async function routes() {
  /** @type {{routes: Route[], openapi: any}} */
  const { routes, openapi } = await callAPI("routes");
  if (routes.length === 0) return () => [renderHeading("Routes", ""), renderEmptyState("There is no route.")];

  const getExamplePath = (/** @type {Route} */ route) => route.path.replace(".{format}", route.path.endsWith("}.{format}") ? "" : ".json");
  const getItemSchema = (/** @type {Route} */ route) => {
    const schema = openapi.paths[getExamplePath(route)]?.[route.method.toLowerCase()]?.requestBody?.content["application/x-ndjson"]?.schema;
    return schema?.$ref ? openapi.components.schemas[schema.$ref.split("/").pop()] : schema;
  };
  const createTestRequest = (/** @type {Route} */ route) => ({
    route, path: getExamplePath(route).replace(/{(\w+)}/g, "$1"), headers: "", body: route.method === "GET" ? "" : JSON.stringify(createExample(getItemSchema(route)), null, 2),
    reply: /** @type {{status: number, id?: string, body: string} | undefined} */ (undefined),
  });
  let test = createTestRequest(routes[0]);
  const send = createActionHandler(async () => {
    const headers = Object.fromEntries([...test.headers.matchAll(/^([^:\n]+):(.*)$/gm)].map(([, name, value]) => [name.trim(), value.trim()]));
    test.reply = await callAPI("send", { method: test.route.method, path: test.path, headers, body: test.body });
  });
  const bindField = (/** @type {"path" | "headers" | "body"} */ name) =>
    ({ id: name, value: test[name], spellcheck: "false", oninput: (/** @type {any} */ event) => (test[name] = event.target.value) });

  return () => [
    renderHeading("Routes", "Where events come in."),
    renderTable(["Method", "Path", "Streams", "Fields", ""], routes.map((route) => [
      route.method, h("code", {}, route.path), route.streams.map((s) => [h("a", { href: formatPageURL("tap", s.name) }, s.name), route.query ? " (query) " : " "]),
      route.streams.flatMap((s) => s.fields.map((f) => f.name)).join(", ") || h("span.muted", {}, "any"),
      h("button", { "aria-pressed": String(route === test.route), onclick: createActionHandler(() => void (test = createTestRequest(route))) }, "Show"),
    ])),
    h("div.two-columns", {},
      h("section", {}, h("h2", {}, "Send a test event"), h("form.panel", { onsubmit: send },
        renderField(`${test.route.method} to`, h("input", bindField("path"))),
        renderField("Headers", h("textarea", { ...bindField("headers"), rows: 2, placeholder: "Authorization: Bearer …" })),
        renderField("Body", h("textarea", { ...bindField("body"), rows: 7 }), test.route.query ? "" : "It is a real event, and is stored."),
        h("div.actions", {}, h("button.primary", { id: "send" }, "Send"),
          test.reply && h("output", {}, renderStatusText(`${test.reply.status} ${test.reply.status < 400 ? "accepted" : "refused"} `, test.reply.status >= 400), test.reply.id && renderEventLink(test.reply.id))),
        test.reply?.body && h("pre", {}, test.reply.body))),
      h("section", {}, h("h2", {}, "Schema of one item"), getItemSchema(test.route) ? h("div.panel.scroll.schema", { tabindex: 0 }, renderJSON(getItemSchema(test.route), 2)) : renderEmptyState("This route takes no JSON."))),
  ];
}

/**
 * Returns a minimal example value for a JSON Schema, with only the required properties.
 * @param {any} schema
 * @returns {unknown}
 */
function createExample(schema = { type: "object" }) {
  /** @type {Record<string, unknown>} */
  const examplesByType = { number: 1, integer: 1, boolean: true, array: [] };
  if (schema.type !== "object") return schema.enum?.[0] ?? examplesByType[schema.type] ?? "text";
  const required = [...(schema.required ?? []), ...(schema.anyOf?.[0]?.required ?? [])];
  return Object.fromEntries(required.map((name) => [name, createExample(schema.properties?.[name] ?? {})]));
}
