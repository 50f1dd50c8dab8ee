// Builds elements. Strings only ever become text nodes, so nothing from a trace can be markup.

import { keepingFocus } from "./focus";

export type Child = Node | string | null | undefined | false | Child[];

type Tags = HTMLElementTagNameMap;
type Properties<T> = Partial<Omit<T, "style" | "attributes" | "innerHTML" | "outerHTML">> & {
	css?: Partial<CSSStyleDeclaration>;
	attributes?: Record<string, string>;
};

function append(parent: Element, child: Child): void {
	if (Array.isArray(child)) for (const each of child) append(parent, each);
	else if (child) parent.append(child);
}

export function el<K extends keyof Tags>(
	tag: K,
	details: string | Properties<Tags[K]>,
	...children: Child[]
): Tags[K] {
	const element = document.createElement(tag);
	if (typeof details !== "string") {
		const { css, attributes, ...properties } = details;
		Object.assign(element, properties);
		Object.assign(element.style, css);
		for (const [name, value] of Object.entries(attributes ?? {}))
			element.setAttribute(name, value);
	} else if (details) {
		element.className = details;
	}
	append(element, children);
	return element;
}

export function fill(parent: Element, ...children: Child[]): void {
	keepingFocus(parent, () => {
		parent.replaceChildren();
		append(parent, children);
	});
}
