import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { complexArray, FormatError, realArray } from "../../src/index.ts";
import { readCsv, readTridiagonalCsv, writeCsv } from "../../src/io/index.ts";
import { readTimedCsv } from "../../src/io/csv/array.ts";
import { scratchFolder } from "../support/cli.ts";
import { uniform } from "../support/random.ts";

function read(reader, text, folder = scratchFolder()) {
  writeFileSync(join(folder, "x.csv"), text);
  return reader(join(folder, "x.csv"));
}

describe("a signal in CSV", () => {
  it.each([
    ["bare", "1.5\n-2\n1000.25\n"],
    ["in one row", "1.5,-2,1000.25"],
    ["under any heading", "Pressure (kPa)\n1.5\n-2\n1.00025E+3"],
    ["from Windows", "\ufeffVALUE\r\n\r\n1.5\r\n-2\r\n1000.25\r\n\r\n"],
    ["in UTF-16", Buffer.from("\ufefftime\tvalue\r\n0\t1.5\r\n1\t-2\r\n2\t1000.25", "utf16le")],
    ["with a title", "Run of 2 May\n\nt,level\n0,1.5\n1,-2\n2,1000.25"],
    ["with dates", "date,level\n2027-01-01,1.5\n2027-01-02,-2\n2027-01-03,1000.25"],
    ["from pandas", ",y\n0,1.5\n1,-2.0\n2,1000.25"],
    ["with decimal commas", "time;value\n0;1,5\n1;−2\n2;1.000,25"],
    ["with decimal commas in one column", "value\n1,5\n-2\n1000,25"],
    ["with thousands", 'value\n1.5\n-2\n"1,000.25"'],
    ["with a number in its title", "Sample rate,44100\ntime,value\n0,1.5\n1,-2\n2,1000.25"],
    ["with a numbered title and no header", "Experiment 3\n1.5\n-2\n1000.25"],
    ["beside notes", "value,note\n1.5,ok\n-2,\n1000.25,late"],
    ["with units", "value\nmV\n1.5\n-2\n1000.25"],
    ["with dates and times", "date,time,value\nMon,9:00,1.5\nTue,9:00,-2\nWed,9:00,1000.25"],
    ["from a pandas series", ",0\n0,1.5\n1,-2.0\n2,1000.25"],
    ["from R", '"x"\n"1" 1.5\n"2" -2\n"3" 1000.25'],
    ["beside its positions", "x,T\n0,1.5\n1,-2\n2,1000.25"],
    ["with decimal commas in one row", "1,5 -2,0 1000,25"],
    ["double-spaced", "value\r\r\n1.5\r\r\n-2\r\r\n1000.25\r\r\n"],
    ["by months", "date,value\n2027-01,1.5\n2027-02,-2\n2027-03,1000.25"],
    ["with compact dates", "date,value\n20270130,1.5\n20270131,-2\n20270201,1000.25"],
    ["with rounded times", "time,value\n0,1.5\n0.33,-2\n0.67,1000.25"],
    [
      "with microseconds",
      "time,y\n2027-01-01 09:00:00.0001,1.5\n2027-01-01 09:00:00.0002,-2\n2027-01-01 09:00:00.0003,1000.25",
    ],
    ["beside any index", "index,value\n9,1.5\n2,-2\n1,1000.25"],
    ["with comments", "# made by hand\n1.5\n# a pause\n-2\n1.00025D3"],
    [
      "below settings",
      "Length,3\nDate,2027-01-04\nSignal,Sine\nGain,2\nTIME,CH1\n0,1.5\n1,-2\n2,1000.25",
    ],
    [
      "below settings, with labels",
      "Date,2027-01-04\nRate,1\nmonth,level\nJan,1.5\nFeb,-2\nMar,1000.25",
    ],
    ["below a setting, in one column", "Date,Monday\nVoltage\n1.5\n-2\n1000.25"],
    ["below units in brackets", "Time,Channel A\n(ms),(V)\n\n0,1.5\n1,-2\n2,1000.25"],
    ["below units in words", "Time,Channel A\nseconds,raw\n0,1.5\n1,-2\n2,1000.25"],
    ["with blank rows between its times", "time,y\n0,1.5\n,\n\n1,-2\n2,1000.25"],
    ["with loose quotes", '"Run 5" of May\nvalue,note\n1.5,"big" one\n-2,"two\nlines"\n1000.25,'],
    ["beside words", "time,level,state\n-,-,-\n0,1.5,ok\n1,-2,ok\n2,1000.25,late"],
    ["below any names and their units", "x,level\n[m],[V]\n0,1.5\n1,-2\n2,1000.25"],
    ["with carriage returns", "value\r1.5\r-2\r1000.25"],
    ["with the decimal comma only in its times", "t;y\n0,5;1,500\n1,0;-2\n1,5;1000,250"],
    ["of durations", "seconds\n1.5\n-2\n1000.25"],
    ["beside labels", "site,level\nOslo,1.5\nS2,-2\n3rd Ave,1000.25"],
    ["beside its count and its times", "sample,time,y\n1,0,1.5\n2,0.5,-2\n3,1,1000.25"],
    ["beside pandas' index and its times", ",t,level\n0,0.0,1.5\n1,0.5,-2\n2,1.0,1000.25"],
    ["beside its times, on the right", "level,time_ms\n1.5,0\n-2,10\n1000.25,20"],
    ["of durations beside dates", "date,time_ms\n2027-01,1.5\n2027-02,-2\n2027-03,1000.25"],
    ["with a note on its peak", "time,level,note\n0,1.5,\n1,-2,min\n2,1000.25,"],
    ["with one note in all rows", "t,y,mode\n0,1.5,Average\n1,-2,Average\n2,1000.25,Average"],
    ["with a note that has no heading", "time,y\n0,1.5\n1,-2,late\n2,1000.25"],
    ["with units between spaces", "t (s) value (V)\n0 1.5\n1 -2\n2 1000.25"],
    ["below any names and their units", "site,level\n-,°C\nOslo,1.5\nRome,-2\nBern,1000.25"],
    [
      "below a setting with a known name",
      "Signal,Sine\nTag,Wert\n1.1.27,1.5\n2.1.27,-2\n3.1.27,1000.25",
    ],
    ["below a log", `${"09:00 warming up\n".repeat(20)}t,y\n0,1.5\n1,-2\n2,1000.25`],
    ["below settings, with no header", "Signal,Sine\nGain,2\n1.5\n-2\n1000.25"],
    ["below a setting that could be a header", "Date,Monday\n1.5\n-2\n1000.25"],
    ["below a comment with a known name", "# data\nVoltage\n1.5\n-2\n1000.25"],
    [
      "in German",
      "Datum;Uhrzeit;Druck\n4.1.27;9:00:00;1,5\n4.1.27;9:00:01;-2\n4.1.27;9:00:02;1000,25",
    ],
    ["in French", "Temps (s);Tension (V)\n0;1,5\n0,1;-2\n0,2;1000,25"],
    ["of temperatures", "day,temps\n1,1.5\n2,-2\n3,1000.25"],
    ["in Windows-1252", Buffer.from("Time;T\nµs;°C\n0;1,5\n1;-2\n2;1000,25", "latin1")],
    ["from an Arduino", "millis,level\n1000,1.5\n1011,-2\n1020,1000.25"],
    ["from LabVIEW", "Delta_X\t0.1\t\nX_Value\tVoltage\tComment\n\t1.5\n\t-2\n\t1000.25"],
    [
      "below a wider setting",
      "Segment,At,Since\n#1,4-Jan-2027,0\nTime,Ampl\n0,1.5\n1,-2\n2,1000.25",
    ],
    ["below underlined names", "| t | y |\n|---|---|\n| 0 | 1.5 |\n| 1 | -2 |\n| 2 | 1000.25 |"],
    ["beside dates, with no header", "2027-01-01,1.5\n2027-01-02,-2\n2027-01-03,1000.25"],
    ["beside pandas' index of times", ",level\n0.0,1.5\n0.1,-2\n0.2,1000.25"],
    ["beside labels that all end alike", "part,y\nJan total,1.5\nFeb total,-2\nMar total,1000.25"],
    ["beside times that are labels", "time,value\ndawn,1.5\nnoon,-2\ndusk,1000.25"],
  ])("is read %s", async (_, text) => {
    expect(await read(readCsv, text)).toEqual(realArray([1.5, -2, 1000.25]));
  });

  it.each([
    ["value\n1,5\n2,25", [1.5, 2.25]],
    ["value\n1 000\n2 000", [1000, 2000]],
    ["t;value\n0;1.250\n1;2.500", [1.25, 2.5]],
    ["t;value\n0.5;1.125\n1;2", [1.125, 2]],
    ["t;value\n0,5;1.234\n1,0;987", [1234, 987]],
  ])("has its separators understood in %j", async (text, values) => {
    expect(await read(readCsv, text)).toEqual(realArray(values));
  });

  it("has its decimal mark shown by a cell far down", async () => {
    for (const [cell, value] of [
      ["1,234", 1.234],
      ["1.234", 1234],
    ]) {
      const signal = await read(readCsv, `value\n${`${cell}\n`.repeat(12_000)}0,5`);
      expect(signal).toEqual(realArray([...Array(12_000).fill(value), 0.5]));
    }
  });

  it("may be a spectrum whose bins turn negative", async () => {
    const rows = Array.from({ length: 1000 }, (_, k) => `${k < 500 ? k : k - 1000},1,2`);
    expect((await read(readCsv, `k,re,im\n${rows.join("\n")}`)).shape).toEqual([1000]);
  });

  it.each([
    "re,im\n1,2\n3,-4",
    "I,Q\n1,2\n3,-4",
    "Imag | Real\n2 | 1\n-4 | 3",
    "# re im\n 1   2\n 3  -4",
    " (1+2j)\n (3e0-4e+0j)",
    "1.0 + 2.0im\n3.0 - 4.0im",
    "1.0f0 + 2.0f0im\n3.0f0 - 4.0f0im",
  ])("is complex in %j", async (text) => {
    expect(await read(readCsv, text)).toEqual(complexArray([1, 2, 3, -4]));
  });

  it.each([
    ["", "has no row of numbers"],
    ["1,2\n3,4", "line 1: nothing says what the 2 columns are"],
    ["left,right,rear\n1,2,3", "line 1: nothing says what the 3 columns are"],
    ["value\n1\nn/a\n3", 'line 3: "n/a" is not a number'],
    ["0\n1.5\n2.0", "line 1: this row may be data, or the column numbers that pandas writes"],
    ["I,V\n3,1\n2,5\n4,6", "line 1: nothing says what the 2 columns are"],
    ["x,re,im\n3,1,0\n2,5,0", "line 3: the time does not rise"],
    ["timestamp,time_ms,size\n0,9,1\n1,3,2\n2,7,3", "line 1: nothing says what the 3 columns are"],
    ["sensor,level\nS1,1\nS2,#DIV/0!\nS3,3", 'line 3: "#DIV/0!" is not a number'],
    ["sensor,level\nS1,1\nS2,E05\nS3,3", 'line 3: "E05" is not a number'],
    ["base,level\nA,1\nT,ERR\nC,3", 'line 3: "ERR" is not a number'],
    ["wind,speed\nE,1\nN,calm\nS,3", 'line 3: "calm" is not a number'],
    [`id,y\n${"1,7\n".repeat(400)}2,"1,234"`, 'line 402: the comma in "1,234" may mark decimals'],
    ["t,x,y\n0,0,1\n1,1,2", "line 1: nothing says what the 3 columns are"],
    ["left,right\n0,1\n1,2\n2", "line 1: nothing says what the 2 columns are"],
    ["price,count\n$5,1\n$6,2", "line 1: nothing says what the 2 columns are"],
    ["time,value\n0,1,5\n1,2,5", "line 2: it has 3 cells; expected 2"],
    ["date,sales\n2027-01,950\n2027-02,1,200", "line 3: it has 3 cells; expected 2"],
    ["time,U,I\n0,1,2\n1,3,4", '"U" and "I" may each be the signal. Keep one'],
    ["Datum;Wert\n1.1.27;1.200\n2.1.27;950", 'line 2: the point in "1.200" may mark decimals'],
    ["site,level\nOslo,1\nRome,2\nAll,3", "line 4: its label suggests a summary"],
    ["item,cost\nRent,1\nFood,2\nAnnual total,3", "line 4: its label suggests a summary"],
    ["Ort;Wert\nNord;1\nSüd;2\nSumme;3", "line 4: its label suggests a summary"],
    ["re,im\n,\n1,2\n3,4", "line 2: it is blank"],
    ["level\n---\n1\n2", "line 2: it may be units, or lack its value"],
    [",level\n0.0,1\n0.1,2\n0.2,3\n0.9,4", "line 5: the time steps unevenly"],
    [",level\n3.5,1\n1.5,2\n2.5,3", "line 1: nothing says what the 2 columns are"],
    [",value\n3.5,1\n1.5,2\n2.5,3", 'column 1 and "value" may each be the signal'],
    ["2027-01-02,1\n2027-01-01,2", "line 2: the time does not rise"],
    ["1/2,1\n1/3,2", "line 1: nothing says what the 2 columns are"],
    ["re,im\n1,2\n1,5,2\n3,4", "line 3: it has 3 cells; expected 2"],
    ["Monat;Wert\nMärz;1\nFebruar;2", "line 3: the time does not rise"],
    ["value,note\noops,bad\n1,ok\n2,ok", 'line 2: "oops" is not a number'],
    ["id,level\nA,1\nB,2\n,3", "line 4: its label suggests a summary"],
    ["id,level\nA,\nB,2", "line 2: it may be units, or lack its value"],
    ["level,time\n,0\n1,1\n2,2", "line 2: column 1 is empty"],
    ["ERR\n# data\n2\n3", 'line 1: "ERR" is not a number'],
    [`id,level,gain\n${"1,warming,2\n".repeat(400)}2,5,2`, "line 402: column 2 has a number too"],
    ['value\n1.5\n""\n3.5', "line 3: column 1 is empty"],
    ["date,level\n2027-01-01,\n2027-01-02,2.5", "line 2: column 2 is empty"],
    ["date,value\nJan,missing\nFeb,2.5", 'line 2: "missing" is not a number'],
    ["1.2.3\n4\n5", 'line 1: "1.2.3" is not a number'],
    ["value\noops\n4\n5", 'line 2: "oops" is not a number'],
    ["re,im\n1,2\n3,\n5,6", "line 3: column 2 is empty"],
    ["time,value\n0,\n1,", "line 2: column 2 is empty"],
    ["t;value\n0;1,234\n1;7", 'line 2: the comma in "1,234" may mark decimals or thousands'],
    ["t;value\n0;1,5\n1;2.5", 'line 3: "2.5" has a decimal point, but the values before it'],
    ["time,value\n0,1\n1,2\n2,3\nTotal,6", "line 5: its label suggests a summary"],
    ["time,value\n0,1\n1,2\nGesamt,3", "line 4: its label suggests a summary"],
    ["date,value\nJan,1\nFeb,2\nMean,1.5", "line 4: its label suggests a summary"],
    ["value\n1.5\n\n3.5\n4.5", "line 3: it is blank, so a value may be missing"],
    ["*******\n2.0\n3.0", 'line 1: "*******" is not a number'],
    ["ERR\n2.0\n3.0", 'line 1: "ERR" is not a number'],
    ["date,value\n2024-01-04,4\n2024-01-03,3", "line 3: the time does not rise"],
    ["time;value\n0;1\n0,5;2\n1;3\n4,5;4", "line 5: the time steps unevenly"],
    ["time,value\n0,1\n1,2\n2,3\n,6", "line 5: its label suggests a summary"],
    ["value,note\n1,ok\n2,ok\n3,Total", "line 4: its label suggests a summary"],
    ["value\n1.5\n\n3.5", "line 3: it is blank"],
    ["re,im\n1,2\n,\n3,4", "line 3: it is blank"],
    ['value\n""\n1.5\n3.5', "line 2: column 1 is empty"],
    ["OVLD\n2.0\n3.0", 'line 1: "OVLD" is not a number'],
    ["value\nbad\n2.0\n3.0", 'line 2: "bad" is not a number'],
    ["re,im\n-,-\n1,2", "line 2: it may be units, or lack its value"],
    ["date,day,night\n2027-01-01,5,1\n2027-01-02,7,2", "nothing says what the 3 columns are"],
    ["about 1.5\n2.0\n3.0", 'line 1: "about 1.5" is not a number'],
    ["time,level,channel\n0,ERR,1\n1,ERR,1", "nothing says what the 3 columns are"],
    ["time,y\n0,1\n1,2\ntime,y\n2,3", 'line 4: "y" is not a number'],
    ["value\n1\n0x10", 'line 3: "0x10" is not a number'],
    ['value,note\n1,"a\nb"\nx,', 'line 4: "x" is not a number'],
    ['value,note\n1,ok\n2,"open\n3,ok', "line 3: a quote in it is not closed"],
    ["Time (s)\n0\n0.5\n1", 'line 1: "Time (s)" holds times, and no column holds values'],
    [",t\n0,0.0\n1,0.5", 'line 1: "t" holds times'],
    ["time,level\n0,\n1,", "line 2: column 2 is empty"],
    [",level\n2027-01-03,1\n2027-01-02,2", "line 3: the time does not rise"],
    ["O.L\n2\n3", 'line 1: "O.L" is not a number'],
    ["<NA>\n2\n3", 'line 1: "<NA>" is not a number'],
    ["<0.1\n2\n3", 'line 1: "<0.1" is not a number'],
    ["site,level\nA,ERR\nB,2\nC,3", 'line 2: "ERR" is not a number'],
    ["value,note\n1,\n2,\n1.5,Mean\n0.5,Std", "line 5: its label suggests a summary"],
    ["x,y\n0,1\n1,2\n5,3\n6,4", "line 4: the time steps unevenly"],
    ["re,im,t\n1,2,2\n3,4,1", "line 3: the time does not rise"],
    ["1 2 3\n4 5\n6 7 8", "line 2: it has 2 cells; expected 3"],
  ])("is refused, with the cause, in %j", async (text, message) => {
    await expect(read(readCsv, text)).rejects.toThrow(message);
  });

  it.each([
    realArray([NaN, -Infinity, 5e-324, -0, 0.1]),
    complexArray(uniform(20_000)),
    realArray(uniform(6), [3, 2]),
    realArray(uniform(3), [1, 3]),
    realArray(uniform(60_000), [2, 30_000]),
    complexArray(uniform(12), [2, 3]),
  ])("comes back exactly as $dtype of shape $shape", async (array) => {
    const path = join(scratchFolder(), "x.csv");
    await writeCsv(path, array);
    expect(await readCsv(path)).toEqual(array);
  });
});

describe("a time column", () => {
  const signal = (heading, times) =>
    [`${heading};value`, ...times.map((time) => `${time};1`)].join("\n");
  const [day, month] = [
    { size: 1, unit: "day" },
    { size: 1 / 12, unit: "year" },
  ];
  const seconds = (size) => ({ size, unit: "s" });

  // Five even times, and their step. Where two readings give different steps, none is given.
  it.each([
    ["Time (ms)", "0|0,5|1|1,5|2", { size: 0.5, unit: "ms" }],
    ["Time (10 ms)", "0|1|2|3|4", { size: 1 }],
    ["time", "59:59.0|59:59.5|00:00.0|00:00.5|00:01.0", seconds(0.5)],
    ["time", "10 AM|11 AM|12 PM|1 PM|2 PM", { size: 1 / 24, unit: "day" }],
    ["time", "09:58|09:59|10:00|10:01|10:02", undefined],
    ["t_us", "-2|-1|0|1|2", { size: 1, unit: "µs" }],
    ["time", "0 s|2 s|4 s|6 s|8 s", seconds(2)],
    ["date", "20270130|20270131|20270201|20270202|20270203", day],
    ["date", "30.01.2027|31.01.2027|01.02.2027|02.02.2027|03.02.2027", day],
    ["date", "1/30/27|1/31/27|2/1/27|2/2/27|2/3/27", day],
    ["date", "01/01/2027|01/02/2027|01/03/2027|01/04/2027|01/05/2027", undefined],
    ["when", "Dec 30, 2026|Dec 31, 2026|Jan 1, 2027|Jan 2, 2027|Jan 3, 2027", day],
    ["date", "27-Feb|28-Feb|29-Feb|1-Mar|2-Mar", day],
    ["month", "Nov|Dec|Jan|Feb|Mar", month],
    ["date", "1 déc. 2026|1 janv. 2027|1 févr. 2027|1 mars 2027|1 avr. 2027", month],
    ["year;month", "2026;11|2026;12|2027;1|2027;2|2027;3", month],
    ["quarter", "2026Q3|2026Q4|2027Q1|2027Q2|2027Q3", { size: 0.25, unit: "year" }],
    ["week", "2026-W52|2026-W53|2027-W01|2027-W02|2027-W03", { size: 7, unit: "day" }],
    ["time", "23:59:58|23:59:59|00:00:00|00:00:01|00:00:02", seconds(1)],
    ["time", "00:59.0|00:59.5|01:00.0|01:00.5|01:01.0", seconds(0.5)],
    [
      "date;time",
      "1/4/27;6:00 AM|1/4/27;12:00 PM|1/4/27;6:00 PM|1/5/27;12:00 AM|1/5/27;6:00 AM",
      { size: 0.25, unit: "day" },
    ],
    [
      "timestamp",
      "00:00+01:00|01:00+01:00|03:00+02:00|02:00Z|03:00Z".replace(/^|\|/g, "$&2027-03-28T"),
      { size: 1 / 24, unit: "day" },
    ],
    ["datetime", "1|2|3|4|5".replace(/\d/g, "2027-01-04 09:00:00.00000000$&"), seconds(1e-9)],
  ])("headed %s of %s must rise evenly", async (heading, list, expected) => {
    const times = list.split("|");
    const { step } = await read(readTimedCsv, signal(heading, times));
    expect(step?.unit).toBe(expected?.unit);
    if (expected !== undefined) expect(step.size / expected.size).toBeCloseTo(1, 1);
    await expect(read(readCsv, signal(heading, times.toReversed()))).rejects.toThrow(
      "line 3: the time does not rise",
    );
    await expect(read(readCsv, signal(heading, times.toSpliced(3, 1)))).rejects.toThrow(
      /line 5: the time steps unevenly.*"index"/,
    );
  });

  it("keeps a µ that Excel wrote in Windows-1252", async () => {
    const bytes = Buffer.from(signal("Time (µs)", [0, 1, 2]), "latin1");
    expect((await read(readTimedCsv, bytes)).step.unit).toBe("µs");
  });

  it("may be rounded to most of a step", async () => {
    const times = Array.from({ length: 100 }, (_, i) => (i / 70).toFixed(2));
    expect((await read(readTimedCsv, signal("time", times))).step.size).toBeCloseTo(1 / 70, 3);
  });

  it.each([
    [[0, 3, 6, 9, 12, 17, 22, 27, 32], "the time steps unevenly"],
    [[0, 1, 1, 2], "line 4: the time does not rise"],
    [[0, 1, "2x", 3], 'line 4: "2x" is not a time like the others'],
  ])("of %j is refused", async (times, message) => {
    await expect(read(readCsv, signal("time", times))).rejects.toThrow(message);
  });
});

describe("a tridiagonal system in CSV", () => {
  const clean = "lower,diagonal,upper,rhs\n,4,-1.5,7\n-1,5,2,8\n3,6,,9\n";
  const [lower, diagonal, upper, rhs] = [
    [-1, 3],
    [4, 5, 6],
    [-1.5, 2],
    [7, 8, 9],
  ].map((x) => realArray(x));

  it.each([
    clean,
    "Cells,3\nlower,diagonal,upper,rhs\nW/K,W/K,W/K,W\n,4,-1.5,7\n-1,5,2,8\n3,6,,9",
    ",4,-1.5,7\n-1,5,2,8\n3,6,,9",
    "Heat rod\r\n;;;\r\nA;B;C;D\r\n;4;-1,5;7\r\n-1;5;2;8\r\n3;6;;9\r\n",
    "dl\td\tdu\tb\n-1\t4\t-1.5\t7\n3\t5\t2\t8\n\t6\t\t9",
    "i a_i b_i c_i d_i\n1 - 4 -1.5 7\n2 -1 5 2 8\n3 3 6 - 9",
    "lower,diagonal,upper,rhs\n,,,\nNA,4,-1.5,7\n-1,5,2,8\n3,6,NA,9",
    "dl,d,du,b\n-1,4,-1.5,7\n3,5,2,8\nNaN,6,NaN,9",
    "note,RHS,Sub-diagonal,Main,Super-diagonal\nend,7,,4,-1.5\n,8,-1,5,2\nend,9,3,6",
  ])("is the same in %j", async (text) => {
    expect(await read(readTridiagonalCsv, text)).toEqual({ lower, diagonal, upper, rhs });
  });

  it.each([
    ["1,2,3\n4,5,6", "line 1: the columns are 3 unnamed"],
    [
      "dl,d,du,b\n1,5,3,1\n2,6,4,2\n0,7,0,3",
      "line 4: the 0 in the last row of lower may be padding",
    ],
    ["0,5,0,1\n1,6,3,2\n2,7,4,3", "line 1: the 0 in the first row of upper may be padding"],
    ["a,d,c,b\n0,5,3,1\n1,6,0,2", "line 1: the columns are a, d, c, b, and books differ"],
    ["b,a,c,f\n0,5,3,1\n1,6,0,2", "line 1: the columns are b, a, c, f, and books differ"],
    ["a,b,d,c\n0,5,3,1\n1,6,0,2", "and books differ"],
    ["0,1,2,3\n0,5,3,1\n1,6,0,2", "line 1: this row may be an equation"],
    ["row,l,d,u,rhs\n1,0,5,3,1\n2,1,6,0,2\nSum,1,11,3,3", "line 4: its label suggests a summary"],
    ["0,4,1,7\n-1,5,2,8\n-2,6,0,9\n-3,15,3,24", "line 4: it is the sum of the rows above it"],
    ["dl,d,du,b\n1,5,3,1\n2,6,4,2\n2,7,4,3", "line 2: dl has an entry too many"],
    ["0,4,1,7\nNA,5,2,8\n3,6,0,9", 'line 2: column 1 is "NA"; expected a number'],
    ["0,4,1,7\n1,5,2,8\nNaN,6,0,9", "line 3: the last row of lower may lack an entry"],
    ["0,4,,7\n1,5,2,8\n3,6,0,9", "line 1: the first row of upper may lack an entry"],
    ["a_i,d_i,c_i,b_i\n0,5,3,1\n1,6,0,2", "and books differ"],
    ["p,q,r,s\n1,2,3,4", "line 1: the columns are p, q, r, s"],
    ["0,4,1,7\n,5,2,8\n3,6,0,9", "line 2: column 1 is empty"],
    ["l,d,u,rhs\n0,4,1,7\n1,5,5,0,8\n1,5,0,8", "line 3: it has 5 cells; expected 4"],
    [",4,1,7\n1,5,,8\nEnd", 'line 3: "End" is not a number'],
    ["0,4,1,7\n1,5,2,", "line 2: column 4 is empty"],
  ])("is refused, with the cause, in %j", async (text, message) => {
    await expect(read(readTridiagonalCsv, text)).rejects.toThrow(message);
  });

  it.each([
    "0,1,0,1\n0,2,0,2\n0,3,0,3",
    "dl,d,du,b\n0,5,3,1\n1,6,4,2\n2,7,0,3",
    "dl,d,du,b\n1,5,3,1\n1,6,3,2\n1,7,3,3",
  ])("has every cell filled and only one meaning in %j", async (text) => {
    expect((await read(readTridiagonalCsv, text)).rhs).toEqual(realArray([1, 2, 3]));
  });

  it("has no padding if it is periodic", async () => {
    const periodic = (path) => readTridiagonalCsv(path, { periodic: true });
    expect((await read(periodic, "1,5,3,1\n2,6,4,2\n0,7,0,3")).lower).toEqual(realArray([1, 2, 0]));
  });

  it("is read or refused cleanly under any damage", async () => {
    const folder = scratchFolder();
    const change = fc.tuple(fc.nat(clean.length - 1), fc.constantFrom(...',;\t \n"#-.ej0\0'));
    const property = fc.asyncProperty(
      fc.array(change, { minLength: 1, maxLength: 4 }),
      async (changes) => {
        const text = changes
          .reduce((letters, [at, letter]) => letters.with(at, letter), [...clean])
          .join("");
        const outcome = await read(readTridiagonalCsv, text, folder).catch((error) => error);
        return outcome instanceof FormatError || outcome.diagonal.shape[0] === outcome.rhs.shape[0];
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 500 });
  });
});
