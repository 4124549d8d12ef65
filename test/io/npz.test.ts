import * as fs from "node:fs";
import { join } from "node:path";
import { deflateRawSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { ArgumentError, complexArray, fftn, FormatError, realArray } from "../../src/index.ts";
import { fftFile, readNpz, writeNpz } from "../../src/io/index.ts";
import { commandPath, manycore, scratchFolder } from "../support/cli.ts";
import { mpirun, onEveryMpi } from "../support/mpi.ts";
import { python, withScipy } from "../support/python.ts";
import { uniform } from "../support/random.ts";

const [x, y] = [realArray([1, 2, 3, 4]), complexArray(uniform(12), [2, 3])];
const near = ({ data }) => [...data].map((value) => expect.closeTo(value, 9));

withScipy(".npz files and NumPy", () => {
  it.each(["savez", "savez_compressed"])("reads and adds to what %s writes", async (save) => {
    const folder = scratchFolder();
    const path = join(folder, "a.npz");
    const arrays = `np.arange(300000), **{"größe/x": np.arange(6, dtype=">f4").reshape(2, 3).T, "text": "hi"}`;
    python(`np.${save}("a.npz", ${arrays})`, folder);
    await expect(readNpz(path)).rejects.toThrow("a.npz:text holds NumPy type U2");
    const read = await readNpz(path, { names: ["arr_0", "größe/x"] });
    expect(read.arr_0.data.every((value, i) => value === i) && read.arr_0.shape).toEqual([300000]);
    expect(read["größe/x"]).toEqual(realArray(Float32Array.of(0, 3, 1, 4, 2, 5), [3, 2]));

    await writeNpz(path, { arr_0: x, é: read.arr_0 }, { compressed: save !== "savez" });
    const check = `z = np.load("a.npz")
print(z.zip.testzip(), len(z.files), z["text"], z["arr_0"].tolist(), z["é"].sum(), z.zip.getinfo("é.npy").compress_type)`;
    const method = save === "savez" ? 0 : 8;
    expect(python(check, folder)).toBe(`None 4 hi [1.0, 2.0, 3.0, 4.0] 44999850000.0 ${method}`);
  });

  it("refuses small files that claim or unpack to much more", async () => {
    const folder = scratchFolder();
    const script = `import io, zipfile
def make(name, shape, zeros, claim=None):
  header = io.BytesIO()
  np.lib.format.write_array_header_1_0(header, dict(descr="<f8", fortran_order=False, shape=shape))
  with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
    with archive.open("x.npy", "w", force_zip64=True) as member: member.write(header.getvalue() + bytes(zeros))
    if claim: archive.filelist[0].file_size = claim
  if claim:
    with open(name, "rb") as file: data = file.read()
    with open(name, "wb") as file: file.write(data.replace((128 + zeros).to_bytes(8, "little"), claim.to_bytes(8, "little"), 1))
make("shape.npz", (2**40,), 8)
make("claim.npz", (2**40,), 8, 2**43 + 128)
make("more.npz", (1,), 2**22)
make("hidden.npz", (1,), 2**22, 136)
make("long.npz", (2**17,), 2**22, 2**20 + 128)
make("true.npz", (2**19,), 2**22)`;
    python(script, folder);
    const read = (name) => readNpz(join(folder, `${name}.npz`));
    await expect(read("shape")).rejects.toThrow("shape.npz:x is truncated");
    await expect(read("claim")).rejects.toThrow("x.npy claims 8796093022336 bytes");
    await expect(read("more")).rejects.toThrow("has more data than one array's");
    await expect(read("hidden")).rejects.toThrow("does not have the 136 bytes that it claims");
    await expect(read("long")).rejects.toThrow("does not have the 1048704 bytes that it claims");
    const transform = fftFile(join(folder, "true.npz"), join(folder, "y.npy"), { memory: 2 ** 21 });
    await expect(transform).rejects.toThrow("needs 4194432 bytes of memory");
  });
});

describe(".npz files", () => {
  it("lose no array, however many writes are under way", async () => {
    const path = join(scratchFolder(), "a.npz");
    await Promise.all([writeNpz(path, { x }), writeNpz(path, { ["__proto__"]: y })]);
    expect(Object.entries(await readNpz(path))).toEqual([
      ["x", x],
      ["__proto__", y],
    ]);
  });

  it("are left alone when they cannot be added to", async () => {
    const path = join(scratchFolder(), "a.npz");
    fs.writeFileSync(path, "something else");
    await expect(writeNpz(path, { x })).rejects.toThrow(FormatError);
    expect(fs.readFileSync(path, "utf8")).toBe("something else");
  });

  it.each([x, [x], { "": x }, { "../x": x }])("are not made of %j", async (arrays) => {
    await expect(writeNpz(join(scratchFolder(), "a.npz"), arrays)).rejects.toThrow(ArgumentError);
  });

  it.each([false, true])(
    "are read rightly or refused under any damage (compressed: %s)",
    async (compressed) => {
      const path = join(scratchFolder(), "a.npz");
      await writeNpz(path, { y }, { compressed });
      const whole = fs.readFileSync(path);
      const property = fc.asyncProperty(fc.nat(whole.length - 1), fc.nat(255), async (at, byte) => {
        fs.writeFileSync(path, whole.with(at, byte));
        const outcome = await readNpz(path, { names: ["y"] }).catch((error) => error);
        if (outcome instanceof Error) expect(outcome.name).toMatch(/^(Format|Argument)Error$/);
        else expect(outcome).toEqual({ y });
      });
      await fc.assert(property, { seed: 1, numRuns: 150 });
    },
  );

  it("are refused for one wrong bit anywhere in a long stored array", async () => {
    const folder = scratchFolder();
    const path = join(folder, "a.npz");
    await writeNpz(path, { x: new Float64Array(600_000) });
    const whole = fs.readFileSync(path);
    for (const at of [200, 70_000, whole.length - 200]) {
      fs.writeFileSync(path, Buffer.from(whole).fill(1, at, at + 1));
      await expect(readNpz(path)).rejects.toThrow("its checksum is wrong");
      await expect(fftFile(path, join(folder, "y.npy"))).rejects.toThrow("its checksum is wrong");
    }
  });

  it("stay as short when they are compressed in pieces", async () => {
    const path = join(scratchFolder(), "a.npz");
    const period = uniform(2000);
    const x = realArray(new Float64Array(200_000).map((_, i) => period[i % period.length]));
    await writeNpz(path, { x }, { compressed: true });
    expect(fs.statSync(path).size).toBeLessThan(1.05 * deflateRawSync(x.data).length);
    expect((await readNpz(path)).x.data.every((value, i) => value === x.data[i])).toBe(true);
  });

  it("are streamed through a transform", async () => {
    const folder = scratchFolder();
    const [path, field] = [join(folder, "a.npz"), complexArray(uniform(2 ** 18), [256, 512])];
    await writeNpz(path, { x, field });
    const { passes } = await fftFile(`${path}:field`, `${path}:f`, { memory: 2 ** 20 });
    const [{ f }, expected] = [await readNpz(path), fftn(field)];
    expect([passes, fs.readdirSync(folder)]).toEqual([2, ["a.npz"]]);
    expect(f.data.every((value, i) => Math.abs(value - expected.data[i]) < 1e-9)).toBe(true);
  });

  it("work in the commands", async () => {
    const cwd = scratchFolder();
    await writeNpz(join(cwd, "a.npz"), { b: x, d: [2, 2, 2, 2] }, { compressed: true });
    const run = (line) => manycore(line.split(" "), { cwd });
    const refused = (line, message) =>
      expect(run(line)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
    refused("fft a.npz -o y.npy", "a.npz holds b, d; expected one, or a choice as in a.npz:NAME");
    refused("fft a.npz:c -o y.npy", "has no array c; it holds b, d");
    refused("fft a.npz:b -o a.npz:b", "is an input, and would be lost");
    refused("generate --rows 100 -o m.npz", "does not write results in");
    const solve = "tridiagonal --lower -1 --diagonal a.npz:d --upper -1 --rhs a.npz:b -o a.npz:x";
    expect(run(solve).stderr).toBe("");
    const { b, x: solution } = await readNpz(join(cwd, "a.npz"));
    expect([b, [...solution.data]]).toEqual([x, near(realArray([4, 7, 8, 6]))]);
  });
});

onEveryMpi(".npz files", (family) => {
  it("are read and written by several ranks", async () => {
    const cwd = scratchFolder();
    await writeNpz(join(cwd, "a.npz"), { y });
    const args = [commandPath, "fft", "a.npz:y", "-o", "a.npz"];
    expect(mpirun(family, 2, args, { cwd })).toMatchObject({ status: 0 });
    const read = await readNpz(join(cwd, "a.npz"));
    expect([read.y, [...read.arr_0.data]]).toEqual([y, near(fftn(y))]);
  });
});
