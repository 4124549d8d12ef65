import { checkNoOptions } from "../array/checks.ts";
import { product } from "../array/arithmetic.ts";
import { packedLike, wholeBox, type Box } from "../array/box.ts";
import { arrayClassOf, partsOf, type DType, type FloatArray } from "../array/dtype.ts";
import { FormatError } from "../array/errors.ts";
import { checkArray, formatShape, packedStride } from "../array/ndarray.ts";
import type { ArrayInput, ArrayKind, NdArray } from "../array/ndarray.ts";
import { moveBox, type Store, type StoredArray } from "../array/store.ts";
import { packedData } from "../call/index.ts";
import { freshArray, getDevice } from "../device/index.ts";
import { withInputFile, type ByteSource } from "./files.ts";
import { elementTypeNamed, type ElementType } from "./npy-elements.ts";
import { formatNpyHeader, maxHeaderBytes, parseNpyHeader, type NpyHeader } from "./npy-header.ts";
import { withOutputFile } from "./output-file.ts";
import { reserveBlocks } from "./page-hints.ts";

/** Numbers converted at a time: few enough to stay in the cache. */
const conversionLength = 2 ** 16;

/** Reads a .npy file as a packed array. Integers and booleans become float64, and float16 float32. */
export async function readNpy(path: string): Promise<NdArray> {
  checkNoOptions(arguments, 1);
  return withInputFile(path, async (file) => new NpyArray(file).load());
}

/** Writes an array as a .npy file, which appears whole or not at all. */
export async function writeNpy(path: string, x: ArrayInput): Promise<void> {
  checkNoOptions(arguments, 2);
  const array = checkArray(x, "x");
  const header = formatNpyHeader(array.dtype, array.shape);
  await withOutputFile(path, async (file) => {
    const data = packedData(array);
    reserveBlocks(file, header.length + data.byteLength);
    file.append(header);
    await file.appendAsync(data);
  });
}

/** The place of a packed array's elements in a .npy file, and the header that goes before them. */
export function npyOutput(file: Store, kind: ArrayKind): StoredArray & { header: Uint8Array } {
  const header = formatNpyHeader(kind.dtype, kind.shape);
  const store: Store = {
    read: (byteOffset, target) => file.read(header.length + byteOffset, target),
    write: (byteOffset, source) => file.write(header.length + byteOffset, source),
  };
  return { ...kind, store, stride: packedStride(kind.shape), header };
}

/** The array in an open .npy file. Its store reads as `dtype`, whatever the file holds. */
export class NpyArray implements StoredArray {
  readonly dtype: DType;
  readonly shape: readonly number[];
  readonly stride: readonly number[];
  readonly store: Store = {
    read: (byteOffset, target) => this.#read(byteOffset, target as FloatArray),
    write: () => {
      throw new TypeError(`${this.file.path} is open for reading only`);
    },
  };
  readonly #header: NpyHeader;
  readonly #element: ElementType;

  constructor(private readonly file: ByteSource) {
    const start = Buffer.alloc(Math.min(file.byteLength, maxHeaderBytes));
    file.read(0, start);
    this.#header = parseNpyHeader(start, file.path);
    const { code, shape, isFortranOrder } = this.#header;
    const element = elementTypeNamed(code);
    if (element === undefined) {
      const expected = "booleans, integers, or real or complex floats of up to 64 bits a part";
      throw new FormatError(`${file.path} holds NumPy type ${code}; expected ${expected}`);
    }
    this.#element = element;
    this.dtype = element.dtype;
    this.shape = shape;
    this.stride = isFortranOrder ? packedStride(shape.toReversed()).reverse() : packedStride(shape);
    this.#checkSize();
  }

  /** A box of the array, packed; by default all of it. */
  async load(box?: Box): Promise<NdArray> {
    const { data, dtype, shape } = freshArray(getDevice(), this.dtype, box?.shape ?? this.shape);
    const stored = { data, dtype, shape, stride: packedLike(shape, this.stride), offset: 0 };
    if (box === undefined && this.#isStoredAsIs()) {
      await this.file.readAsync(this.#header.dataOffset, data);
    } else {
      moveBox("read", this, box ?? wholeBox(this.shape), stored);
    }
    return { data: packedData(stored), dtype, shape };
  }

  #checkSize(): void {
    const needed = product(this.shape) * partsOf(this.dtype) * this.#element.numberBytes;
    const held = this.file.byteLength - this.#header.dataOffset;
    if (held === needed) return;
    const fault = held < needed ? "is truncated" : "has more data than one array's";
    const sizes = `needs ${needed} bytes of data, and it has ${held}`;
    throw new FormatError(`${this.file.path} ${fault}: shape ${formatShape(this.shape)} ${sizes}`);
  }

  #isStoredAsIs(): boolean {
    return !this.#header.isBigEndian && this.#element.convert === undefined;
  }

  #read(byteOffset: number, target: FloatArray): void {
    const { dataOffset, isBigEndian } = this.#header;
    if (this.#isStoredAsIs()) return this.file.read(dataOffset + byteOffset, target);
    const { numberBytes, convert } = this.#element;
    const floats = arrayClassOf(this.dtype);
    const first = byteOffset / floats.BYTES_PER_ELEMENT;
    let numbers = new ArrayBuffer(0);
    for (let done = 0; done < target.length; done += conversionLength) {
      const part = target.subarray(done, done + conversionLength);
      const byteLength = part.length * numberBytes;
      if (numbers.byteLength !== byteLength) numbers = new ArrayBuffer(byteLength);
      const bytes = Buffer.from(numbers);
      this.file.read(dataOffset + (first + done) * numberBytes, bytes);
      if (isBigEndian && numberBytes !== 1) bytes[swaps[numberBytes]]();
      if (convert === undefined) part.set(new floats(numbers));
      else convert(numbers, part);
    }
  }
}

const swaps = { 2: "swap16", 4: "swap32", 8: "swap64" } as const;
