// Everything that the page holds.

import type { PageData } from "./page";
import { Run } from "./run";

export interface Report extends Omit<PageData, "runs"> {
	runs: Run[];
}

export function readReport(): Report {
	const data = JSON.parse(document.getElementById("data")?.textContent ?? "") as PageData;
	return { ...data, runs: data.runs.map((run, i) => new Run(run, i)) };
}
