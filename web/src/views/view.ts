import type { Report } from "../data/report";
import type { Run } from "../data/run";
import type { Child } from "../ui/dom";

export interface Stage {
	report: Report;
	run: Run;
	/** A view may set it, to hear of keys. It returns whether the key meant something. */
	onKey?: (key: string) => boolean;
}

export interface View {
	/** Its name in the address, and in REPORT_VIEWS of src/report/report.h. */
	id: string;
	title: string;
	hasData: (stage: Stage) => boolean;
	draw: (stage: Stage) => Child;
}
