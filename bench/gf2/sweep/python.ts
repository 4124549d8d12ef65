/** SciPy's side of a case. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Contender, Missing } from "../../case.ts";
import { missingScipy, Scipy } from "../../peers/scipy.ts";

const helpers = `
import itertools, os, scipy.io, scipy.sparse

def csr(indices, starts, columns):
    ones = np.ones(len(indices), np.uint8)
    return scipy.sparse.csr_array((ones, indices, starts), (len(starts) - 1, columns))

def from_lists(rows, columns):
    starts = np.fromiter(itertools.accumulate(map(len, rows), initial=0), np.int32)
    matrix = csr(np.fromiter(itertools.chain.from_iterable(rows), np.int32), starts, columns)
    matrix.sum_duplicates()
    matrix.data &= 1
    matrix.eliminate_zeros()
    return matrix

def from_records(words, columns):
    heads, view, at = [], memoryview(words), 0
    while at < len(words):
        heads.append(at)
        at += 1 + view[at]
    starts = np.array(heads + [at]) - np.arange(len(heads) + 1)
    return csr(np.delete(words, heads), starts, columns)

def read_alist(path):
    """It takes the lists of the columns, and checks nothing."""
    numbers = np.fromstring(open(path).read(), np.int32, sep=" ")
    columns, rows = numbers[:2]
    starts = np.r_[0, numbers[4 : 4 + columns].cumsum()]
    lists = numbers[4 + columns + rows :]
    return csr(lists[lists > 0][: starts[-1]] - 1, starts, rows).T

def write_alist(path, by_rows):
    both = [by_rows.tocsc(), by_rows]
    weights = [np.diff(lists.indptr) for lists in both]
    lines = [by_rows.shape[::-1], [each.max() for each in weights], *(each.tolist() for each in weights)]
    for lists, each in zip(both, weights):
        padded = np.zeros((len(each), each.max()), np.int32)
        padded[np.arange(each.max()) < each[:, None]] = lists.indices + 1
        lines += padded.tolist()
    with open(path, "w") as file:
        file.write("".join(" ".join(map(str, line)) + "\\n" for line in lines))

def save(path, write):
    with open(path, "wb") as file:
        write(file)
        file.flush()
        os.fsync(file.fileno())
`;

let scipy: Scipy | undefined;

/**
 * Times each statement of `timed`, after `setUp` has run once. `data` is there under its own names.
 * SciPy's answers are taken on trust.
 */
export async function scipySides(
  folder: string,
  { data, setUp = "", timed }: { data: object; setUp?: string; timed: Record<string, string> },
): Promise<(Contender | Missing)[]> {
  const missing = missingScipy();
  if (missing !== undefined) return [missing];
  if (scipy === undefined) await (scipy = new Scipy()).execute(helpers);
  const python = scipy;
  const path = join(folder, "data.json");
  writeFileSync(path, JSON.stringify(data));
  await python.execute(`globals().update(json.load(open(${JSON.stringify(path)})))\n${setUp}`);
  const sides: Contender[] = [];
  for (const [name, statement] of Object.entries(timed)) {
    sides.push({ ...(await python.contender(statement)), name });
  }
  return sides;
}
