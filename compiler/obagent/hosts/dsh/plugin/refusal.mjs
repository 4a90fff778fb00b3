/** Something that the plan rules out, or that stops it from being enforced. */
export class Refusal extends Error {
  /** @param {string} reason What is wrong, and what to do. */
  constructor(reason) {
    super(`obagent: ${reason}`)
    this.reason = reason
    this.stack = this.message // DSH prints the stack of a plugin that doesn't start.
  }
}
