/** Records dispatches, and submits them in pieces that each take a GPU a fraction of a second. */
import { ceilDiv, clamp, roundUp } from "../../array/arithmetic.ts";
import { usage } from "./buffers.ts";
import type { Pipeline } from "./pipelines.ts";
import type { Shader } from "./wgsl/shader.ts";

/**
 * A system resets a GPU that stays in one submission for two seconds. Kernels are limited by memory
 * traffic, so bytes measure their work, and a GPU that gets through 1 GB a second is still safe.
 */
const bytesPerSubmission = 2 ** 28;
/** What a thread, and a dispatch, count for however little they touch. */
const leastBytes = { thread: 64, dispatch: 2 ** 16 };
const maxUniformBytes = 2 ** 16;

export interface BoundDispatch extends Pipeline {
  readonly shader: Shader;
  readonly groups: number;
  /** For `Shader.uniforms`. */
  readonly args: readonly number[];
  readonly buffers: readonly GPUBufferBinding[];
  /** The size of its operands. */
  readonly byteLength: number;
}

interface Submission {
  readonly encoder: GPUCommandEncoder;
  pass?: GPUComputePassEncoder;
  uniformBytes: number;
  /** Its work. */
  bytes: number;
}

export class Submissions {
  readonly #limits: Record<"groups" | "alignment", number>;
  /** Writes are ordered with submissions, so one buffer serves them all. */
  readonly #uniforms: GPUBuffer;
  readonly #words = new Uint32Array(maxUniformBytes / 4);
  #open?: Submission;

  constructor(private readonly gpu: GPUDevice) {
    const { maxComputeWorkgroupsPerDimension, minUniformBufferOffsetAlignment } = gpu.limits;
    this.#limits = {
      groups: maxComputeWorkgroupsPerDimension,
      alignment: minUniformBufferOffsetAlignment,
    };
    this.#uniforms = gpu.createBuffer({
      size: maxUniformBytes,
      usage: usage.uniform | usage.copyTarget,
    });
  }

  dispatch(whole: BoundDispatch): void {
    const { shader, groups, byteLength } = whole;
    const groupBytes = Math.max(
      byteLength / groups,
      leastBytes.thread * shader.procedure.groupSize,
    );
    const most = clamp(Math.floor(bytesPerSubmission / groupBytes), 1, this.#limits.groups);
    // Even pieces, since a last one of a few groups would leave most of the GPU idle.
    const step = ceilDiv(groups, ceilDiv(groups, most));
    for (let first = 0; first < groups; first += step) {
      const count = Math.min(step, groups - first);
      this.#dispatchPiece(whole, first, count, Math.max(leastBytes.dispatch, count * groupBytes));
    }
  }

  copy(from: GPUBuffer, start: number, to: GPUBuffer, place: number, byteLength: number): void {
    const open = this.#withRoom(0, 2 * byteLength);
    open.pass?.end();
    open.pass = undefined;
    open.encoder.copyBufferToBuffer(from, start, to, place, byteLength);
  }

  submit(): void {
    const open = this.#open;
    if (open === undefined) return;
    this.#open = undefined;
    open.pass?.end();
    this.gpu.queue.writeBuffer(this.#uniforms, 0, this.#words, 0, open.uniformBytes / 4);
    this.gpu.queue.submit([open.encoder.finish()]);
  }

  #dispatchPiece(whole: BoundDispatch, firstGroup: number, count: number, bytes: number): void {
    const { shader, groups, args, pipeline, layout, buffers } = whole;
    const room = roundUp(shader.uniformBytes, this.#limits.alignment);
    const open = this.#withRoom(room, bytes);
    const offset = open.uniformBytes - room;
    this.#words.set(shader.uniforms(args, { groups, firstGroup }), offset / 4);
    const resources = [{ buffer: this.#uniforms, offset, size: shader.uniformBytes }, ...buffers];
    const entries = resources.map((resource, binding) => ({ binding, resource }));
    const pass = (open.pass ??= open.encoder.beginComputePass());
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, this.gpu.createBindGroup({ layout, entries }));
    pass.dispatchWorkgroups(count);
  }

  /** The submission that takes this much more. */
  #withRoom(ofUniforms: number, bytes: number): Submission {
    const { uniformBytes: taken = 0, bytes: sofar = 0 } = this.#open ?? {};
    if (taken + ofUniforms > maxUniformBytes || sofar + bytes > bytesPerSubmission) this.submit();
    const open = (this.#open ??= {
      encoder: this.gpu.createCommandEncoder(),
      uniformBytes: 0,
      bytes: 0,
    });
    open.uniformBytes += ofUniforms;
    open.bytes += bytes;
    return open;
  }
}
