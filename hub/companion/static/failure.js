/** Why a call did not succeed, in the hub's terms. Its message is for people. */
export class Failure extends Error {
  /** @param {string} code @param {string} message @param {'not_run' | 'failed'} outcome */
  constructor(code, message, outcome = "not_run") {
    super(message);
    this.code = code;
    this.outcome = outcome;
  }

  /** @param {unknown} error */
  static from(error) {
    return error instanceof Failure ? error : new Failure("failed", String(error), "failed");
  }

  toJSON() {
    return { code: this.code, message: this.message, outcome: this.outcome };
  }
}

/** @param {string} what */
export function unsupported(what) {
  return new Failure("unavailable", `this phone's browser does not support ${what}`);
}
