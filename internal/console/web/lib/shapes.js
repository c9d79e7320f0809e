// The API's answers, as far as the console reads them. docs/api.md says what the fields mean.

/** @typedef {{code: string, message: string, step?: string}} Failure */

/**
 * @typedef {object} Instance
 * @property {string} id
 * @property {string} process
 * @property {number} version
 * @property {string} status
 * @property {string} [key]
 * @property {string} [parent]
 * @property {string} [trigger]
 * @property {unknown} [event]
 * @property {unknown} input
 * @property {unknown} output
 * @property {Failure | null} error
 * @property {string} home
 * @property {string} started
 * @property {string} [finished]
 * @property {number} [restarts]
 * @property {string} [started_by]
 * @property {string[]} [roles]
 * @property {string[]} [allow]
 * @property {Action[]} [actions]
 * @property {{name: string, mode: string}[]} [holds]
 * @property {number} [more_holds]
 * @property {boolean} [partial]
 * @property {Waiting[]} [waiting]
 * @property {Step[]} [steps]
 * @property {string[]} [unreachable]
 */

/** @typedef {{action: string, by: string, at: string, signal?: string, force?: boolean, skip?: boolean}} Action */

/** @typedef {{step: string, reason: string, lock?: Lock}} Waiting */

/**
 * @typedef {object} Step
 * @property {string} name
 * @property {string[]} [path]
 * @property {'do' | 'undo'} action
 * @property {string} service
 * @property {string} [child]
 * @property {string} peer
 * @property {string} key
 * @property {number} attempt
 * @property {number} [restarts]
 * @property {string} status
 * @property {string} started
 * @property {string} [finished]
 * @property {unknown} input
 * @property {unknown} output
 * @property {Failure | null} error
 */

/**
 * @typedef {object} Lock
 * @property {string} name
 * @property {string} mode
 * @property {string[]} holders
 * @property {number} more_holders
 * @property {{instance: string, mode: string}[]} waiters
 * @property {number} more_waiters
 */

/**
 * @typedef {object} Peer
 * @property {string} name
 * @property {string} status
 * @property {boolean} backbone
 * @property {boolean} leader
 * @property {boolean} self
 * @property {string[]} addresses
 * @property {string} [away_until]
 * @property {boolean} leaving
 */

/** @typedef {{name: string, providers: Provider[]}} Service */
/** @typedef {{peer: string, load: number, up: boolean, concurrency: number, labels: Record<string, string>}} Provider */

/**
 * @typedef {object} Process
 * @property {string} name
 * @property {number} version
 * @property {string} hash
 * @property {string} description
 * @property {{name: string, type: string, default?: unknown, description?: string}[]} inputs
 * @property {string[]} services
 * @property {boolean} [failover]
 * @property {string[]} [allow]
 * @property {string} deployed
 * @property {Schedule} [schedule]
 */

/** @typedef {{cron: string, timezone: string, input: unknown, overlap: string, catch_up: string, next?: string}} Schedule */

/** @typedef {{instances: Instance[], next: string, unreachable: string[]}} Instances */

/** @typedef {{peers: PeerActivity[], unreachable: string[]}} Activity */

/**
 * @typedef {object} PeerActivity
 * @property {string} name
 * @property {string} since
 * @property {{to: string, count: number}[]} handoffs
 * @property {number} started
 * @property {number} calls
 * @property {number} live
 * @property {number} stuck
 * @property {number} running
 * @property {number} queued
 * @property {{name: string, calls: number, running: number, queued: number, concurrency: number}[]} services
 */

/**
 * @typedef {object} Diagnosis
 * @property {string} status
 * @property {{name: string, status: string, summary: string}[]} checks
 * @property {{severity: string, cause: string, remedy: string, command: string}[]} findings
 */

/**
 * @typedef {object} Trigger
 * @property {string} name
 * @property {boolean} registered
 * @property {string} source
 * @property {string} process
 * @property {string} position
 * @property {string} [url]
 * @property {number} events
 * @property {string} [latest]
 * @property {number} backlog
 * @property {number} failed
 * @property {string} [error]
 * @property {string} [error_id]
 * @property {string} [source_error]
 */

export {};
