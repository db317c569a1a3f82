// Which job made each form's result, so that this tab can fetch them again after a reload.
//
// The results stay with the server. The token is part of the name, since a lab that was started
// again on the same port gives the same ids to other jobs.

const MEMORY_NAME = `results${location.search}`;

/** @returns {JobIdentity[]} The oldest first, since each step builds on those before it. */
export function rememberedJobs() {
  try {
    return JSON.parse(sessionStorage.getItem(MEMORY_NAME) ?? "[]");
  } catch {
    return [];
  }
}

/** Notes `job` in place of the last one of its form. @param {JobIdentity} job */
export function rememberJob(job) {
  const others = rememberedJobs().filter(({ origin }) => origin?.title !== job.origin?.title);
  try {
    sessionStorage.setItem(MEMORY_NAME, JSON.stringify([...others, job]));
  } catch {
    // The browser's storage is full or switched off. The result is shown all the same.
  }
}
