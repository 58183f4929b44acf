// The shapes in which the server tells of a conversation.

/**
 * A use of a tool, or a seat's work. Most of it is sent only to someone who may approve.
 * @typedef {object} Call
 * @property {string} [id]
 * @property {string} [name] The tool's. A seat has none.
 * @property {string} [agent]
 * @property {number} [item]
 * @property {string} [status]
 * @property {"done" | "failed" | "unknown"} [outcome]
 * @property {unknown} [args]
 * @property {unknown} [result]
 * @property {unknown} [error]
 * @property {string} [input]
 * @property {string} [output]
 * @property {Call[]} [agentCalls]
 * @property {boolean} [isWrite]
 */

/** @typedef {{source: string, location?: string, text: string}} Passage */
/**
 * @typedef {object} Claim
 * @property {string} text
 * @property {"supported" | "weak" | "unverifiable" | "contradicted"} verdict
 * @property {string | null} [sourceRef]
 * @property {string} [sourceSnippet]
 */
/**
 * @typedef {object} Sourced
 * @property {Passage[]} [sources]
 * @property {number[]} [cited]
 * @property {boolean} [showSources]
 * @property {{claims: Claim[], supportedCount: number, contradictedCount: number, overallGrounded: boolean}} [grounding]
 */

/**
 * @typedef {object} Outcome
 * @property {string} status
 * @property {string} text
 * @property {string} [runId]
 * @property {unknown} [parsed]
 * @property {{kind: string, message: string}} [error]
 * @property {{explanation?: string, category?: string}} [stopDetails]
 * @property {string} [handover]
 * @property {import("./decision.js").Approval[]} [approvals]
 * @property {Call[]} [toolCalls]
 * @property {Call[]} [agentCalls]
 * @property {Call[]} [writes]
 * @property {{id: string, name: string, url: string}[]} [files]
 * @property {import("./team.js").RunPath["path"]} [path]
 * @typedef {Outcome & Sourced} Result
 */

/**
 * @typedef {Call & {type: "agent-start" | "agent-end" | "tool-call" | "tool-result", runId?: string, parent?: string, loop?: string}} StepEvent
 * @typedef {StepEvent
 *   | (Result & {type: "final-output"})
 *   | {type: "text", text: string}
 *   | {type: "notice", message: string, isRetry?: boolean}
 *   | {type: "failover", to: string, error: {message: string}}
 *   | {type: "consensus", agreement: string, details: string[]}
 *   | {type: "mood", mood: string}
 *   | {type: "progress", task: string, done: number, total: number | null}
 *   | {type: "events-skipped", runId: string}
 *   | {type: "model-start"}} RunEvent
 */

/** @typedef {{text: string, attachments: {name: string, base64: string}[]}} Message */
/** @typedef {{text: string, attachments?: string[], textFiles?: {name: string, text: string}[], sentAt?: string | number}} Said */
/**
 * A row of the transcript. A turn has a `result`, and anything else a `kind`.
 * @typedef {Said & {runId?: string, result?: Result, isRetried?: boolean, kind?: string, position: number, from?: string}} Row
 */
/** @typedef {NonNullable<ReturnType<typeof import("./state.js").agentWith>>} ServedAgent */
/** @typedef {Pick<ServedAgent, "id" | "name"> & Partial<ServedAgent>} Agent */

export {};
