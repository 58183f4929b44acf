// What the routes of the Conversations tab give.

/** @import { Spend } from "../wording.js" */
/** @import { sourcesView } from "../sources.js" */
/**
 * @typedef {Spend & {id: string, agent: string, state: string, title?: string, since?: string, updatedAt?: string,
 *   name?: string, email?: string, address?: string, channel?: string, user?: string, waiting?: boolean,
 *   handedOver?: boolean, needsApproval?: boolean, thumbsDown?: boolean, foundNothing?: boolean,
 *   position?: number}} Summary
 * @typedef {Summary & {entries: Entry[], private: number, after: number}} Conversation
 * @typedef {{id: string, position: number, text: string, sentAt: string}} Question
 * @typedef {{agent: string, count: number, corrected?: boolean, questions: Question[]}} Group
 * @typedef {Parameters<typeof sourcesView>[0]
 *   & {status: string, text?: string, tools: string[], usage?: Spend, error?: {message: string}}} Result
 */
/**
 * @typedef {object} Entry
 * @property {string} kind
 * @property {number} position
 * @property {string} text
 * @property {string} sentAt
 * @property {string[]} [attachments]
 * @property {{name: string}[]} [textFiles]
 * @property {string} [author]
 * @property {string} [reason]
 * @property {string} [address]
 * @property {string} [rating]
 * @property {boolean} [corrected]
 * @property {Result} [result]
 */

export {};
