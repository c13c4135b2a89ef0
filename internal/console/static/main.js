import { logIn } from "./api.js";
import { app, createActionHandler, poll, takeSample } from "./app.js";
import { deadLetters } from "./dead_letters.js";
import { h, patch } from "./dom.js";
import { editor } from "./editor.js";
import { event } from "./event.js";
import { overview } from "./overview.js";
import { formatPageURL, renderEmptyState, renderHeading } from "./widgets.js";
import { routes } from "./routes.js";
import { tap } from "./tap.js";
import { topology } from "./topology.js";

/** @type {Record<string, Page>} */
const pages = { "": overview, topology, edit: editor, routes, tap, dead: deadLetters, event };
const menu = { "": "Overview", routes: "Routes", tap: "Tap", dead: "Dead letters" };

/** @type {{page: string, view: () => Child, controller: AbortController}} */
let currentPage = { page: "", view: () => null, controller: new AbortController() };

async function openPage() {
  logIn();
  currentPage.controller.abort();
  const [path, query] = location.hash.slice(2).split("?"), [page, name = ""] = path.split("/");
  currentPage = { page, view: () => null, controller: new AbortController() };
  const next = currentPage;
  await takeSample();
  if (app.samples.length > 0 && !app.loggedOut) {
    next.view = () => renderEmptyState("There is no such page.");
    await createActionHandler(async () => {
      next.view = (await pages[page]?.({ name: decodeURIComponent(name), query: new URLSearchParams(query), signal: next.controller.signal })) ?? next.view;
    })(new Event("open"));
  }
  app.render();
  document.querySelector("main")?.focus({ preventScroll: true });
}

const search = createActionHandler((/** @type {Event} */ submitted) => {
  location.hash = formatPageURL("event", String(new FormData(/** @type {HTMLFormElement} */ (submitted.target)).get("id")).trim());
});

app.render = () => {
  patch(document.body, [
    h("header", {}, h("a.brand", { href: "#/" }, "Headgate"),
      h("nav", {}, Object.entries(menu).map(([page, label]) => h("a", { href: `#/${page}`, "aria-current": page === currentPage.page && "page" }, label))),
      h("form", { role: "search", onsubmit: search }, h("input", { id: "search", name: "id", type: "search", required: true, placeholder: "Find an event by its id", "aria-label": "Event id" }))),
    h("div.notices", { role: "status" },
      app.unreachable && h("p.notice.danger", {}, "The gateway does not answer. This page shows what it last said."),
      app.notice.text && h(app.notice.failed ? "p.notice.danger" : "p.notice", {}, app.notice.text, h("button", { onclick: createActionHandler(() => {}) }, "Close"))),
    h("main", { tabindex: -1 }, app.loggedOut ? [renderHeading("Log in", ""), renderEmptyState("Run ", h("code", {}, "gateway console"), " and open the link that it prints.")] : currentPage.view()),
  ]);
  document.title = `${document.querySelector("h1")?.textContent ?? "Console"} · Headgate`;
};

addEventListener("hashchange", openPage);
await openPage();
poll(new AbortController().signal, 1000, () => (app.samples.length > 0 ? takeSample() : openPage()));
