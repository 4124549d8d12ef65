import { tabulate } from "../array/arithmetic.ts";
import { checkInteger } from "../array/checks.ts";
import type { Channel, Communicator, Transfer } from "../array/communicator.ts";
import { bytePieces, type TypedArray } from "../array/dtype.ts";
import { ClusterError, unexpected } from "../array/errors.ts";
import { handleCell, type Handle, type Mpi } from "./mpi.ts";

/** MPI counts in `int`s, so a larger message goes as several. */
const maxMessageBytes = 2 ** 30;
/** Callers' messages have tag 0, and channels take turns at the others that every MPI allows. */
const maxTag = 32767;

/** MPI writes a status that nobody reads. No library's is near this size. */
const status = new Uint8Array(256);
const flag = new Int32Array(1);

/** MPI knows an array under way only by its address, so this keeps it from being collected. */
const underWay = new Set<Transfer>();

function checkMessage(data: TypedArray): TypedArray {
  if (ArrayBuffer.isView(data) && "length" in data) return data;
  throw unexpected("a message", data, "a typed array");
}

export class MpiCommunicator implements Communicator {
  readonly rank: number;
  readonly size: number;
  #handle?: Handle;
  #channels = 0;

  constructor(
    readonly mpi: Mpi,
    handle: Handle,
  ) {
    this.#handle = handle;
    mpi.MPI_Comm_set_errhandler(handle, mpi.MPI_ERRORS_RETURN);
    [this.rank, this.size] = [mpi.MPI_Comm_rank, mpi.MPI_Comm_size].map((query) => {
      query(handle, flag);
      return flag[0];
    });
  }

  /** MPI would follow the handle of a freed group into memory that is no longer its own. */
  get handle(): Handle {
    if (this.#handle === undefined) throw new ClusterError("this group of ranks has been freed");
    return this.#handle;
  }

  send(to: number, source: TypedArray): Transfer {
    return this.#start(this.mpi.MPI_Isend, to, source, 0);
  }

  receive(from: number, target: TypedArray): Transfer {
    return this.#start(this.mpi.MPI_Irecv, from, target, 0);
  }

  openChannel(): Channel {
    const tag = 1 + (this.#channels++ % maxTag);
    return {
      send: (to, source) => this.#start(this.mpi.MPI_Isend, to, source, tag),
      receive: (from, target) => this.#start(this.mpi.MPI_Irecv, from, target, tag),
    };
  }

  allGather<A extends TypedArray>(mine: A): A {
    const { mpi, handle, size } = this;
    const { length, byteLength } = checkMessage(mine);
    const all = new (mine.constructor as new (length: number) => A)(length * size);
    if (all.byteLength <= maxMessageBytes) {
      mpi.MPI_Allgather(mine, byteLength, mpi.MPI_BYTE, all, byteLength, mpi.MPI_BYTE, handle);
      return all;
    }
    const channel = this.openChannel();
    const transfers = tabulate(size, (peer) => [
      channel.receive(peer, all.subarray(peer * length, (peer + 1) * length)),
      channel.send(peer, mine),
    ]);
    for (const transfer of transfers.flat()) transfer.wait();
    return all;
  }

  broadcast(data: TypedArray, root: number): void {
    for (const { bytes } of bytePieces(checkMessage(data), maxMessageBytes)) {
      this.mpi.MPI_Bcast(bytes, bytes.length, this.mpi.MPI_BYTE, root, this.handle);
    }
  }

  barrier(): void {
    this.mpi.MPI_Barrier(this.handle);
  }

  split(colour: number): MpiCommunicator {
    const cell = handleCell();
    this.mpi.MPI_Comm_split(this.handle, checkInteger(colour, "colour", 0, 2 ** 31 - 1), 0, cell);
    return new MpiCommunicator(this.mpi, cell[0]);
  }

  /** The ranks that can share memory with this one. */
  splitByHost(): MpiCommunicator {
    const [{ mpi, handle }, cell] = [this, handleCell()];
    mpi.MPI_Comm_split_type(handle, mpi.MPI_COMM_TYPE_SHARED, 0, mpi.MPI_INFO_NULL, cell);
    return new MpiCommunicator(mpi, cell[0]);
  }

  free(): void {
    this.mpi.MPI_Comm_free(BigInt64Array.of(this.handle));
    this.#handle = undefined;
  }

  #start(post: Mpi["MPI_Isend"], peer: number, data: TypedArray, tag: number): Transfer {
    const { mpi, handle } = this;
    checkInteger(peer, "rank", 0, this.size - 1);
    const pending = bytePieces(checkMessage(data), maxMessageBytes).map(({ bytes }) => {
      const request = handleCell();
      post(bytes, bytes.length, mpi.MPI_BYTE, peer, tag, handle, request);
      return { request, bytes };
    });
    const transfer: Transfer = {
      test() {
        for (; pending.length > 0; pending.shift()) {
          mpi.MPI_Test(pending[0].request, flag, status);
          if (flag[0] === 0) return false;
        }
        underWay.delete(transfer);
        return true;
      },
      wait() {
        for (; pending.length > 0; pending.shift()) mpi.MPI_Wait(pending[0].request, status);
        underWay.delete(transfer);
      },
    };
    underWay.add(transfer);
    return transfer;
  }
}
