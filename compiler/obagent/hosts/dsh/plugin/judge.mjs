// Keeps the judge as a child process, and asks it. obagent/guard/requests.py has the questions.
// Nothing here knows a host, so that any host's plugin can use it.
import { spawn } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { Refusal } from './refusal.mjs'

/** @typedef {{resolve(value: any): void, reject(error: Error): void}} Waiter */

const SECONDS = 10
const REPAIR = 'Repair it with `obagent host install FILE`, or call `obagent.dsh.patch` again.'

class Failure extends Refusal {
  /**
   * @param {string} cause
   * @param {boolean} passing Whether another process may do better at once.
   */
  constructor(cause, passing) {
    super(`nothing is allowed while the judge doesn't answer: ${cause}. ${REPAIR}`)
    this.passing = passing
  }
}

export class Judge {
  /** @type {Process | undefined} */
  #process

  /**
   * @param {string} state The install's folder.
   * @param {string} home The host's own folder. It may be set later, before the first question.
   * @param {string} module The one that answers, for a host with questions of its own.
   */
  constructor(state, home = '', module = 'obagent.guard.process') {
    this.state = state
    this.home = home
    this.module = module
  }

  /** Let Python start while the host does. If it can't, the first question is told why. */
  startEarly() {
    try {
      this.#running()
    } catch {
      // That question tries again.
    }
    return this
  }

  /**
   * It rejects with a `Refusal` unless the judge answers.
   * @param {string} type
   * @param {object} fields
   * @returns {Promise<any>}
   */
  async ask(type, fields = {}) {
    const line = lineOf({ type, ...fields })
    try {
      return await this.#running().ask(line, this.home)
    } catch (error) {
      if (error instanceof Failure && error.passing) return this.#running().ask(line, this.home)
      throw error
    }
  }

  stop() {
    this.#process?.close()
  }

  #running() {
    if (!this.#process || this.#process.ended) {
      this.#process = new Process(join(this.state, 'judge'), this.module)
    }
    return this.#process
  }
}

/** It answers in the order of the questions, and ends when its input does, as the host's end. */
class Process {
  /** @type {Waiter[]} */
  #waiting = []
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer
  #child
  #knowsHome = false
  ended = false

  /**
   * @param {string} runtime
   * @param {string} module
   */
  constructor(runtime, module) {
    const [python, ...options] = readCommand(join(runtime, 'command.json'))
    const args = [...options, join(runtime, 'start.py'), module, process.cwd()]
    const child = (this.#child = spawn(python, args, { cwd: runtime, windowsHide: true }))
    let complaint = ''
    child.stderr.on('data', (text) => (complaint = (complaint + text).slice(-2000)))
    child.stdin.on('error', () => {}) // 'close' follows.
    child.on('error', ({ message }) => this.end(new Failure(message, false)))
    child.on('close', (code, signal) => {
      const cause = complaint.trim().split('\n').at(-1) || `it ended with ${signal ?? code}`
      this.end(new Failure(cause, true))
    })
    createInterface({ input: child.stdout }).on('line', (line) => this.#hear(line))
    // Only the timer of an open question keeps the host running.
    for (const part of [child, ...child.stdio]) Object(part).unref?.()
  }

  /**
   * @param {string} line
   * @param {string} home
   */
  ask(line, home) {
    if (!this.#knowsHome) this.#child.stdin.write(lineOf(home))
    this.#knowsHome = true
    return new Promise((resolve, reject) => {
      if (this.#waiting.push({ resolve, reject }) === 1) this.#wait()
      this.#child.stdin.write(line)
    })
  }

  /** It answers what it has been asked, and finishes its log. */
  close() {
    this.ended = true
    this.#child.stdin.end()
  }

  /** @param {Failure} failure */
  end(failure) {
    this.ended = true
    clearTimeout(this.#timer)
    this.#child.kill('SIGKILL')
    for (const { reject } of this.#waiting.splice(0)) reject(failure)
  }

  #wait() {
    clearTimeout(this.#timer)
    const [first] = this.#waiting
    if (!first) return
    const giveUp = () => {
      if (this.#waiting[0] === first) this.end(new Failure(`it hung for ${SECONDS} seconds`, false))
    }
    // If it was the host that stood still, the answer is there and is read first.
    this.#timer = setTimeout(() => setImmediate(giveUp), SECONDS * 1000)
  }

  /** @param {string} line */
  #hear(line) {
    let reply
    try {
      reply = Object(JSON.parse(line))
    } catch {
      return this.end(new Failure('its answer makes no sense', false))
    }
    const waiter = this.#waiting.shift()
    this.#wait()
    if ('value' in reply) waiter?.resolve(reply.value)
    else waiter?.reject(new Refusal(String(reply.refusal)))
  }
}

/**
 * @param {string} file
 * @returns {string[]}
 */
function readCommand(file) {
  try {
    return [...JSON.parse(readFileSync(file, 'utf8'))]
  } catch {
    throw new Failure(`${file} is missing or damaged`, false)
  }
}

/**
 * Half a surrogate pair becomes U+FFFD, as it does on its way to the system.
 * @param {object | string} request
 */
const lineOf = (request) =>
  JSON.stringify(request).replace(/\\(?:\\|ud[89a-f][0-9a-f]{2})/g, (escape) =>
    escape === '\\\\' ? escape : '\ufffd',
  ) + '\n'
