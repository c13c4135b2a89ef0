import { callAPI, UnauthorizedError } from "./api.js";

/** The window, in seconds, over which rates are averaged. */
export const rateSeconds = 10;
export const maxSamples = 120;

/** The state that all pages share. */
export const app = {
  /** @type {Sample[]} one per second, oldest first */
  samples: [],
  loggedOut: false,
  unreachable: false,
  /** The result of the last action. */
  notice: { text: "", failed: false },
  render() {},
};

export const getLatestSample = () => app.samples[app.samples.length - 1];
export const getBaselineSample = () => app.samples[Math.max(0, app.samples.length - 1 - rateSeconds)];

export async function takeSample() {
  try {
    const [status, overview] = await Promise.all([callAPI("status"), callAPI("inspect")]);
    const olderSamples = app.samples.filter(({ at }) => Date.now() - at > 900); // samples that are too close together give noisy rates
    app.samples = [...olderSamples.slice(1 - maxSamples), { at: Date.now(), status, overview }];
    app.unreachable = app.loggedOut = false;
  } catch (error) {
    app.loggedOut = error instanceof UnauthorizedError;
    app.unreachable = !app.loggedOut;
  }
}

/**
 * Returns a counter's increase per second between two samples. A counter that a redeploy has reset gives 0.
 * @param {(sample: Sample) => number | undefined} count
 */
export function computeRate(count, from = getBaselineSample(), to = getLatestSample()) {
  return to.at > from.at ? (1000 * Math.max(0, (count(to) ?? 0) - (count(from) ?? 0))) / (to.at - from.at) : 0;
}

/**
 * Returns an event handler that runs action, shows its result or error as a notice, and renders the page again.
 * @param {(event: any) => unknown} action may return a string to show as a notice
 */
export function createActionHandler(action) {
  return async (/** @type {Event} */ event) => {
    if (event?.type === "submit") event.preventDefault();
    try {
      const text = await action(event);
      app.notice = { text: typeof text === "string" ? text : "", failed: false };
    } catch (error) {
      app.notice = { text: error instanceof Error ? error.message : String(error), failed: true };
    }
    app.render();
  };
}

/**
 * Calls step and renders, every intervalMillis, until signal is aborted. After an error it retries in one second.
 * @param {AbortSignal} signal
 * @param {number} intervalMillis in milliseconds
 * @param {() => Promise<unknown>} step
 */
export async function poll(signal, intervalMillis, step) {
  while (!signal.aborted) {
    const failed = await step().then(() => false, () => true);
    app.render();
    await new Promise((resolve) => setTimeout(resolve, failed ? 1000 : intervalMillis));
  }
}
