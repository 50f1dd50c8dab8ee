# shellcheck shell=bash
# Every linter, on the given files or on all. Sourced by ./dev.

lint_failed=0

# Runs a command on those of $files that match a pattern, if there are any.
lint_with() {
	local pattern=$1 chosen
	shift
	mapfile -t chosen < <(printf '%s\n' "${files[@]}" | grep -E "$pattern")
	((${#chosen[@]})) || return 0
	say "$1 (${#chosen[@]} files)"
	"$@" "${chosen[@]}" || lint_failed=1
}

clang_tidy() {
	printf '%s\0' "$@" | xargs -0 -n 4 -P "$(nproc)" clang-tidy --quiet -p build/sanitize 2>&1 |
		{ grep -Ev '^[0-9]+ warnings? generated\.$' || true; }
}

# Debian's eslint has no parser for TypeScript, so it and prettier come from npm, as locked.
page_linters() {
	if ! [[ web/node_modules/.package-lock.json -nt web/package-lock.json ]]; then
		command -v npm >/dev/null || need npm
		(cd web && npm ci --ignore-scripts --no-audit --no-fund --silent) || return
	fi
	local scripts status=0
	mapfile -t scripts < <(printf '%s\n' "$@" | grep '\.ts$')
	web/node_modules/.bin/prettier --log-level warn --check "$@" || status=1
	((${#scripts[@]})) || return $status
	tsc --strict --project web || status=1
	web/node_modules/.bin/eslint --resolve-plugins-relative-to web "${scripts[@]}" || status=1
	return $status
}

lint() {
	local files=("$@")
	((${#files[@]})) || mapfile -t files < <(find dev .ci bench scripts src tests web spark -type f \
		-not -path '*/fixtures/*' -not -path '*/inputs/*' -not -path '*/node_modules/*' 2>/dev/null)

	configure_sanitized
	lint_with '\.[ch]$' clang-format --dry-run --Werror
	lint_with '^src/.*\.[ch]$' scripts/check_includes.py
	lint_with '(^dev|^\.ci/run|\.(ba)?sh)$' shellcheck --external-sources
	lint_with '\.py$' flake8
	lint_with '^(bench|scripts|spark)/.*\.py$' mypy --strict --cache-dir build/mypy
	lint_with '^web/.*\.(ts|css)$' page_linters
	lint_with '\.c$' clang_tidy
	((lint_failed == 0)) || fail "lint found problems"
}
