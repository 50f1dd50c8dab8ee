import { breakdown } from "./breakdown";
import { compare } from "./compare";
import { cores } from "./cores";
import { deadlines } from "./deadlines";
import { heat } from "./heat";
import { kvm } from "./kvm";
import { latency } from "./latency";
import { load } from "./load";
import { overview } from "./overview";
import { path } from "./path";
import { perfmapViews } from "./perfmap";
import { perfmapHeat } from "./perfmap-heat";
import { profile } from "./profile";
import { tasks } from "./tasks";
import { timeline } from "./timeline";
import type { View } from "./view";

/** In the order of their tabs. */
export const VIEWS: View[] = [
	overview,
	compare,
	timeline,
	breakdown,
	deadlines,
	path,
	tasks,
	cores,
	heat,
	kvm,
	latency,
	profile,
	load,
	...perfmapViews,
	perfmapHeat,
];
