// The API's answers about definitions. docs/api.md says what the fields mean.

/** @typedef {{line: number, column: number}} Position */
/** @typedef {{start: Position, end: Position}} Range */

/** @typedef {{name: string, details?: string[], blocks: Block[], range?: Range}} Graph */

/**
 * @typedef {object} Block
 * @property {Kind} kind
 * @property {string} name
 * @property {string} [service]
 * @property {string} [process]
 * @property {boolean} [pivot]
 * @property {string} [when]
 * @property {string} [need]
 * @property {string[]} [details]
 * @property {{service: string, when?: string}} [compensate]
 * @property {Body[]} [bodies]
 * @property {Range} [range]
 */

/** @typedef {'step' | 'start' | 'let' | 'parallel' | 'each' | 'choose' | 'try' | 'loop' | 'wait' | 'sleep' | 'fail' | 'gather'} Kind */
/** @typedef {{name?: string, when?: string, on?: string[], blocks: Block[], range?: Range}} Body */

/** @typedef {import('../lib/shapes.js').Process & {source: string, file: string, line: number, graph: Graph}} Definition */
/** @typedef {{version: number, hash: string, deployed: string}} Version */
/** @typedef {{process: string, current: number, versions: Version[], partial?: boolean}} Versions */

/** @typedef {{severity: 'error' | 'warning', summary: string, detail: string, range: Range}} Problem */
/** @typedef {{valid: boolean, problems: Problem[], more_problems?: number, processes: Definition[], formatted?: string}} Validation */

/**
 * Yields blocks and all that they contain, in file order.
 * @param {Block[]} blocks
 * @returns {Generator<Block>}
 */
export function* allBlocks(blocks) {
  for (const block of blocks) {
    yield block;
    for (const body of block.bodies ?? []) yield* allBlocks(body.blocks);
  }
}
