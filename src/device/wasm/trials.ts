/** Runs in a trial. The first ones wake the helpers and move the data to the caches that need it. */
const trialRuns = 4;
const leastRunsBetween = 16;
/** The share of the time that trials of the slower way may waste. */
const allowance = 0.02;

/**
 * Decides whether a short program that runs again and again should use the helpers. They must
 * fetch its data from the caller's cache, and the caller their results from theirs, which costs more
 * than they save if the cores share no cache. That can change at any time, so the way not in use is
 * tried now and then. The results are the same either way.
 */
export class Trials {
  /** For the next run. */
  usesHelpers = true;
  #isTrial = false;
  #runsLeft = leastRunsBetween;
  /** The quickest of the present way's last runs, and that of the way before it. */
  #least = Infinity;
  #rival = Infinity;

  /** Takes the duration of a run. */
  note(time: number): void {
    if (this.#runsLeft <= trialRuns) this.#least = Math.min(this.#least, time);
    if (--this.#runsLeft > 0) return;
    const [least, rival] = [this.#least, this.#rival];
    [this.#least, this.#rival] = [Infinity, least];
    this.#isTrial = !this.#isTrial;
    if (this.#isTrial || least >= rival) this.usesHelpers = !this.usesHelpers;
    // A clock that is too coarse gives times of zero.
    const loss = Math.abs(least - rival) / Math.max(Math.min(least, rival), 1e-3);
    this.#runsLeft = this.#isTrial
      ? trialRuns
      : leastRunsBetween + Math.ceil((trialRuns * loss) / allowance);
  }
}
