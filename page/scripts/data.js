// What `ferry report` puts in the page. Any list may have been cut short, so an index may lead nowhere.

/** @typedef {[file: number, line: number]} Place */
/** @typedef {{file: string, line: number}} Located */
/** @typedef {"register" | "local" | "shared" | "global" | "dynamic" | "mapped"} Placement */
/** @typedef {string | [text: string, kind: string] | [text: string, variable: number, home: number | null]} Piece */
/** @typedef {[warpInstructions: number, threadInstructions: number, sectors: number, barriers: number, atomics: number]} Counts */

/**
 * @typedef {Located & {
 *   name: string, type: string, homes: [kernel: number, decision: number][], is_declare_target: boolean,
 *   is_on_device: boolean, is_in_kernel: boolean, is_mapped: boolean, deeds: [Located, what: string][]
 * }} Variable
 */

/**
 * These two are as `ferry explain --json` writes them.
 * @typedef {Located & {
 *   name: string, sharing: string, placement: Placement, bytes: number | null, offset: number | null,
 *   per_thread: boolean, pinned: boolean, by_value: boolean, reason: string,
 *   escape: (Located & {what: string})[], advice: string | null, in_registers?: boolean
 * }} Decision
 * @typedef {Located & {
 *   name: string, mode: string, teams: string, threads: number, shared_bytes: number, budgeted_bytes: number,
 *   shared_budget: number, global_bytes_per_team: number, stack_bytes: number | null,
 *   occupancy: {arch: string, teams: number, teams_without_shared_memory: number}, variables: Decision[],
 *   loops: (Located & {depth: number, how: string})[],
 *   regions: (Located & {record: {name: string | null, offset: number, bytes: number, by_value: boolean}[]})[]
 * }} Kernel
 */

/**
 * As `--stats` writes it.
 * @typedef {Located & {
 *   name: string, launches: number, teams: number, threads: number, warp_instructions: number,
 *   global_sectors: number, barriers: number, atomics: number
 * }} Costs
 */

/**
 * `abi/src/record.rs` describes these, and `report/src/steps.rs` what the page adds to them.
 * @typedef {{offset: number, host: string, device: string, freshness: string}} Window
 * @typedef {{is_to_device: boolean, bytes: number, runs: {start: number, end: number}[], end: number}} Copies
 * @typedef {{
 *   member: string | null, start: number, block: number | null, device: number, bytes: number, references: number | null,
 *   row_bytes: number[], copies: Copies[], parts: string, tallies: [host: number, device: number, unwritten: number][], windows: Window[]
 * }} MappingState
 * @typedef {{
 *   name: string, shape: number | null, element: [spelling: string, bytes: number] | null,
 *   written_at: [Located, isIndirect: boolean][]
 * }} MappingDetails
 * @typedef {MappingState & MappingDetails & {isRoutine: boolean}} Mapping
 * @typedef {{
 *   kind: "host" | "enter" | "exit" | "update" | "kernel" | "fault" | "failure" | "on_host" | "routine",
 *   title: string, place: Located | null, last_line: number | null, skipped: number,
 *   actions: {item: string, what: string}[], more_actions: number,
 *   mappings: MappingState[], details: MappingDetails[], more_mappings: number
 * }} Step
 */

/**
 * `report/src/values.rs` describes these.
 * @typedef {{kind: "signed" | "unsigned" | "float" | "pointer" | "bytes", bytes: number}} Scalar
 * @typedef {{kind: "array", bytes: number | null, element: number, is_flat: boolean}} ArrayShape
 * @typedef {{kind: "record", bytes: number, fields: [designator: string, offset: number, shape: number][]}} RecordShape
 * @typedef {Scalar | ArrayShape | RecordShape} Shape
 */

/** @typedef {[text: string, place: Place | null, warpInstructions?: number | null]} Row */

/** @typedef {"sequential" | "parallel" | "directive" | "waiting"} Activity */
/** @typedef {[activity: Activity, length: number, lanes: number, place: Place | null]} Bar */
/**
 * @typedef {{
 *   kernel: number, flags: string, mode: string, warps: Bar[][], is_folded: boolean, is_cut: boolean
 * }} Timeline
 * @typedef {Located & {
 *   depth: number, within: [Located, iteration: number][], iterations: number,
 *   workers: ([team: number, thread: number] | null)[], is_shared: boolean
 * }} Loop
 */

/**
 * @typedef {{
 *   flags: string, failure: string | null, message: string, lines: [own: string | null, its: string | null],
 *   kernels: {
 *     mode: string, shared_bytes: number, global_bytes_per_team: number, record_bytes: number,
 *     costs: Pick<Costs, "warp_instructions" | "global_sectors" | "barriers"> | null, seconds: number | null
 *   }[]
 * }} Variant
 * @typedef {{
 *   kind: string, severity: "error" | "advice", locations: (Located & {note: string})[], message: string,
 *   fix: string
 * }} Finding
 * @typedef {{what: string, share: string, estimate: string, place: Located | null, detail: string}} Share
 * @typedef {{estimated_for: string, caveats: string[], shares: Share[], findings: Finding[]}} Profile
 */

/**
 * @typedef {object} Data
 * @property {string} title
 * @property {string} command
 * @property {string} version
 * @property {{path: string, lines: Piece[][]}[]} files
 * @property {Variable[]} variables
 * @property {Kernel[]} kernels
 * @property {[what: string, bytes: number][][]} own_shared_data For each kernel.
 * @property {{
 *   failure: string | null, stdout: string, stderr: string, events: number | null, skipped_at_end: number,
 *   bytes_to_device: number | null, bytes_from_device: number | null, has_faulted: boolean, compared_bytes: number
 * }} run
 * @property {Costs[]} costs
 * @property {Step[]} steps
 * @property {Shape[]} shapes
 * @property {Row[]} ir
 * @property {Row[]} ptx
 * @property {[Place, Counts][]} counts
 * @property {Timeline[]} timelines
 * @property {Loop[]} loops
 * @property {Variant[]} variants The first is the program as the command line builds it.
 * @property {boolean} is_compared
 * @property {boolean} is_once
 * @property {string | null} estimated_for The GPU, if the variants have estimates.
 * @property {Finding[] | null} findings Null if the checker did not run.
 * @property {string[]} unwatched Each completes "the checker could not watch ...".
 * @property {Profile | null} profile
 * @property {string[]} left_out
 */

/** @type {Data} */
export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

// The page shows where a variable ends up, which for some that ferry leaves on the stack is LLVM's choice.
for (const decision of data.kernels.flatMap(({ variables }) => variables).filter((it) => it.in_registers)) {
  decision.placement = "register";
  decision.reason += "; the optimiser then keeps it in registers";
}

/** An abrupt end on the host leaves no totals, so a missing count is not a count of 0. */
export const hasTotals = data.run.events !== null;

/** @returns {Place} */
export function placeOf(/** @type {Located} */ { file, line }) {
  return [data.files.findIndex(({ path }) => path === file), line];
}

export function costsOf(/** @type {Kernel} */ kernel) {
  return data.costs.find(({ name, file }) => name === kernel.name && file === kernel.file);
}
