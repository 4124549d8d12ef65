/**
 * The module that walks a script and shares its dispatches between threads. Every thread has an instance
 * of its own, with its own table of kernels.
 *
 * A thread that leads a run posts each dispatch on its board, rings the helpers' bells, and starts on
 * the groups. Helpers enter while the board is open and claim groups, from their own share first.
 * When none is left the leader closes the board, and waits only for those inside. So no run depends
 * on a helper that is starting, linking, busy at the other board or absent.
 */
import { entryParameters } from "./printer.ts";
import { headerBytes, headerFields, type HeaderField } from "./script.ts";

export const maxThreads = 256;

/** Words that different threads write lie this far apart. */
const lineBytes = 128;
const listBytes = (1 + maxThreads) * lineBytes;

/** Fixed places, below the heap: how many entries exist, a bell for each helper, and two boards. */
export const entryCountAddress = listBytes;
const bells = entryCountAddress + lineBytes;
export const boards = { none: 0, caller: 2 * listBytes, background: 3 * listBytes };

/** A board's first line. A line for each share follows, which counts the groups claimed. */
const board = { isOpen: 0, inside: 4, dispatch: 8, local: 12, hasFailed: 16 };
const bell = { quiet: 0, rung: 1, asleep: 2 };

/** Some hundreds of microseconds: waking a thread costs more than most gaps between dispatches last. */
const spins = 2 ** 19;

export interface Dispatcher {
  readonly entries: WebAssembly.Table;
  /** Runs the dispatches from `dispatch` to `end`, and returns 0 if a helper's kernel trapped. */
  run(dispatch: number, end: number, local: number, board: number): number;
  runGroups(dispatch: number, first: number, end: number, local: number): void;
  /** Ends the dispatch on a board, after a trap too. Returns as `run` does. */
  close(board: number): number;
  /** Helps at both boards, until there are entries that this thread has yet to link. */
  serve(thread: number): void;
  /** Leaves the board after a trap in `serve`. */
  abandon(): void;
  copy(to: number, from: number, byteLength: number): void;
  fill(to: number, byte: number, byteLength: number): void;
}

export function dispatcherText(memoryImport: string): string {
  const dispatch = (field: HeaderField): string =>
    `(i32.load offset=${4 * headerFields.indexOf(field)} (local.get $dispatch))`;
  const on = (field: keyof typeof board): string => `offset=${board[field]} (local.get $board)`;
  const line = (start: string, position: string): string =>
    `(i32.add ${start} (i32.mul (local.get ${position}) (i32.const ${lineBytes})))`;
  const next = (counter: string): string =>
    `(local.tee ${counter} (i32.add (local.get ${counter}) (i32.const 1)))`;
  const claimed = `offset=${lineBytes} ${line("(local.get $board)", "$share")}`;
  const bellOfThread = line(`(i32.const ${bells})`, "$thread");
  const isLinked = `(i32.le_u (i32.atomic.load (i32.const ${entryCountAddress})) (table.size $entries))`;

  return `(module
  ${memoryImport}
  (type $entry (func ${entryParameters}))
  (table $entries (export "entries") 0 funcref)
  (global $visited (mut i32) (i32.const 0))

  (func (export "run") (param $dispatch i32) (param $end i32) (param $local i32) (param $board i32) (result i32)
    (loop $dispatches
      (if (i32.ge_u (local.get $dispatch) (local.get $end)) (then (return (i32.const 1))))
      (if (i32.and (i32.gt_u ${dispatch("threads")} (i32.const 1)) (i32.ne (local.get $board) (i32.const ${boards.none})))
        (then
          (call $open (local.get $board) (local.get $dispatch) (local.get $local))
          (call $work (local.get $board) (local.get $dispatch) (i32.const 0))
          (if (i32.eqz (call $close (local.get $board))) (then (return (i32.const 0)))))
        (else (call $runGroups (local.get $dispatch) (i32.const 0) ${dispatch("groups")} (local.get $local))))
      (local.set $dispatch (i32.add (local.get $dispatch) ${dispatch("byteLength")}))
      (br $dispatches))
    (unreachable))

  (func $runGroups (export "runGroups") (param $dispatch i32) (param $group i32) (param $end i32) (param $local i32)
    (loop $groups
      (if (i32.ge_u (local.get $group) (local.get $end)) (then (return)))
      (call_indirect $entries (type $entry)
        (i32.add (local.get $dispatch) (i32.const ${headerBytes})) (local.get $group) ${dispatch("groups")} (local.get $local)
        ${dispatch("entry")})
      (drop ${next("$group")})
      (br $groups)))

  (func $open (param $board i32) (param $dispatch i32) (param $local i32) (local $share i32) (local $thread i32)
    (i32.store ${on("dispatch")} (local.get $dispatch))
    (i32.store ${on("local")} (local.get $local))
    (loop $shares
      (i32.store ${claimed} (i32.const 0))
      (br_if $shares (i32.lt_u ${next("$share")} ${dispatch("shares")})))
    (i32.atomic.store ${on("isOpen")} (i32.const 1))
    (loop $helpers
      (if (i32.ge_u ${next("$thread")} ${dispatch("threads")}) (then (return)))
      (if (i32.eq (i32.atomic.rmw.xchg ${bellOfThread} (i32.const ${bell.rung})) (i32.const ${bell.asleep}))
        (then (drop (memory.atomic.notify ${bellOfThread} (i32.const 1)))))
      (br $helpers)))

  (func $work (param $board i32) (param $dispatch i32) (param $thread i32)
    (local $turn i32) (local $share i32) (local $start i32) (local $first i32) (local $end i32)
    (loop $shares
      (local.set $share (i32.rem_u (i32.add (local.get $thread) (local.get $turn)) ${dispatch("shares")}))
      (local.set $start (i32.mul (local.get $share) ${dispatch("shareLength")}))
      (local.set $end (call $least (i32.add (local.get $start) ${dispatch("shareLength")}) ${dispatch("groups")}))
      (loop $claims
        (local.set $first (i32.add (local.get $start) (i32.atomic.rmw.add ${claimed} ${dispatch("claimLength")})))
        (if (i32.lt_u (local.get $first) (local.get $end))
          (then
            (call $runGroups (local.get $dispatch) (local.get $first)
              (call $least (i32.add (local.get $first) ${dispatch("claimLength")}) (local.get $end))
              (i32.add (i32.load ${on("local")}) (i32.mul (local.get $thread) ${dispatch("localBytes")})))
            (br $claims))))
      (br_if $shares (i32.lt_u ${next("$turn")} ${dispatch("shares")}))))

  (func $close (export "close") (param $board i32) (result i32) (local $inside i32) (local $spins i32)
    (i32.atomic.store ${on("isOpen")} (i32.const 0))
    (loop $waiting
      (if (local.tee $inside (i32.atomic.load ${on("inside")}))
        (then
          (br_if $waiting (i32.lt_u ${next("$spins")} (i32.const ${spins})))
          (drop (memory.atomic.wait32 ${on("inside")} (local.get $inside) (i64.const -1)))
          (br $waiting))))
    (i32.eqz (i32.atomic.rmw.xchg ${on("hasFailed")} (i32.const 0))))

  (func (export "serve") (param $thread i32)
    (loop $serving
      (call $visit (i32.const ${boards.caller}) (local.get $thread))
      (call $visit (i32.const ${boards.background}) (local.get $thread))
      (if ${isLinked} (then (call $await ${bellOfThread}) (br $serving)))))

  (func $visit (param $board i32) (param $thread i32) (local $dispatch i32)
    (if (i32.eqz (i32.atomic.load ${on("isOpen")})) (then (return)))
    (global.set $visited (local.get $board))
    (drop (i32.atomic.rmw.add ${on("inside")} (i32.const 1)))
    ;; The board may have closed meanwhile. If it is open now, it stays as it is until this thread leaves.
    (if (i32.atomic.load ${on("isOpen")})
      (then
        (local.set $dispatch (i32.load ${on("dispatch")}))
        (if (i32.and ${isLinked} (i32.lt_u (local.get $thread) ${dispatch("threads")}))
          (then (call $work (local.get $board) (local.get $dispatch) (local.get $thread))))))
    (call $leave (local.get $board)))

  (func $leave (param $board i32)
    (if (i32.eq (i32.atomic.rmw.sub ${on("inside")} (i32.const 1)) (i32.const 1))
      (then (drop (memory.atomic.notify ${on("inside")} (i32.const 1))))))

  (func (export "abandon") (local $board i32)
    (local.set $board (global.get $visited))
    (i32.atomic.store ${on("hasFailed")} (i32.const 1))
    (call $leave (local.get $board)))

  (func $await (param $bell i32) (local $spins i32)
    (loop $spinning
      (br_if $spinning
        (i32.and (i32.eq (i32.atomic.load (local.get $bell)) (i32.const ${bell.quiet}))
          (i32.lt_u ${next("$spins")} (i32.const ${spins})))))
    (if (i32.eq (i32.atomic.rmw.cmpxchg (local.get $bell) (i32.const ${bell.quiet}) (i32.const ${bell.asleep})) (i32.const ${bell.quiet}))
      (then (drop (memory.atomic.wait32 (local.get $bell) (i32.const ${bell.asleep}) (i64.const -1)))))
    (i32.atomic.store (local.get $bell) (i32.const ${bell.quiet})))

  (func $least (param $a i32) (param $b i32) (result i32)
    (select (local.get $a) (local.get $b) (i32.lt_u (local.get $a) (local.get $b))))

  (func (export "copy") (param i32 i32 i32) (memory.copy (local.get 0) (local.get 1) (local.get 2)))
  (func (export "fill") (param i32 i32 i32) (memory.fill (local.get 0) (local.get 1) (local.get 2))))`;
}
