import { callAPI } from "./api.js";
import { app } from "./app.js";
import { asList } from "./form.js";

/** A topology file that is being edited. The gateway converts each change of the model to YAML, and validates it. */
export class Draft {
  /** @type {Model | undefined} undefined while the text is not YAML */
  model = {};
  /** @type {DraftResult} */
  checked = { text: "", errors: [], bolts: [], diff: "" };
  /** @type {Promise<unknown>} the end of the queue of requests, which are sent one at a time */
  pendingRequest = Promise.resolve();
  /** The number of texts that the gateway is still parsing. While it is not 0, the model is stale and must not be edited. */
  pendingParseCount = 0;

  /**
   * @param {string} topology
   * @param {Source} source
   */
  constructor(topology, source) {
    this.topology = topology;
    this.source = source;
  }

  get changed() {
    return this.checked.text !== this.source.text;
  }

  /** @param {(text: string) => Promise<DraftResult>} check */
  #send(check) {
    this.pendingRequest = this.pendingRequest.then(() => check(this.checked.text)).then(
      (checked) => (this.checked = checked),
      (error) => (app.notice = { text: error.message, failed: true }),
    ).then(app.render);
    app.render();
    return this.pendingRequest;
  }

  /** @param {string} text */
  setText(text) {
    this.checked = { ...this.checked, text };
    this.pendingParseCount++;
    return this.#send(async () => {
      const checked = await callAPI("draft", { topology: this.topology, text }).finally(() => this.pendingParseCount--);
      this.model = text.trim() === "" || checked.model === null ? {} : checked.model;
      return checked;
    });
  }

  /** Lists the spouts and then the bolts. */
  steps() {
    return /** @type {const} */ (["spouts", "bolts"]).flatMap((section) =>
      Object.entries(this.model?.[section] ?? {}).map(([name, step]) => ({ section, name, step: /** @type {Step} */ (step ?? {}) })));
  }

  /** @param {ReturnType<Draft["steps"]>} steps */
  setSteps(steps) {
    const section = (/** @type {string} */ name) => {
      const sectionSteps = steps.filter((s) => s.section === name);
      return sectionSteps.length > 0 ? Object.fromEntries(sectionSteps.map((s) => [s.name, s.step])) : undefined;
    };
    const model = (this.model = { ...this.model, spouts: section("spouts"), bolts: section("bolts") });
    return this.#send((text) => callAPI("draft", { topology: this.topology, text, model }));
  }

  /**
   * Renames a spout or bolt, and updates every input that reads from it.
   * @param {string} from
   * @param {string} to
   */
  rename(from, to) {
    const renameInput = (/** @type {Input} */ input) => ({ ...input, stream: input.stream?.split(".")[0] === from ? to + input.stream.slice(from.length) : input.stream });
    return this.setSteps(this.steps().map(({ section, name, step }) =>
      ({ section, name: name === from ? to : name, step: step.from ? { ...step, from: fromInputs(getInputs(step).map(renameInput)) } : step })));
  }
}

/**
 * @param {Step} step
 * @returns {Input[]}
 */
export const getInputs = (step) => asList(step.from).map((input) => (typeof input === "object" ? input : { stream: String(input) }));

/**
 * Converts inputs to the shortest equivalent value of a step's "from". It is the inverse of getInputs.
 * @param {Input[]} inputs
 */
export function fromInputs(inputs) {
  const short = inputs.map((input) => (input.stream && !input.grouping && !input.fields ? input.stream : input));
  return short.length > 1 ? short : short[0];
}
