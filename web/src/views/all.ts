import { compare } from "./compare";
import { cores } from "./cores";
import { heat } from "./heat";
import { kvm } from "./kvm";
import { latency } from "./latency";
import { load } from "./load";
import { overview } from "./overview";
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
