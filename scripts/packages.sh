# shellcheck shell=bash
# Installs what packages.txt lists. Sourced by ./dev.

# Prints one column of packages.txt for the given groups.
packages_of() {
	local column=$1
	shift
	awk -v column="$column" -v groups=" $* " \
		'index(groups, " " $1 " ") && NF == 3 && !seen[$column]++ { print $column }' packages.txt
}

is_installed() {
	local choices=${1%\?} name
	for name in ${choices//|/ }; do
		[[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed* ]] && return
	done
	return 1
}

first_available() {
	local choices=${1%\?} name
	for name in ${choices//|/ }; do
		if [[ $(LC_ALL=C apt-cache policy "$name") =~ Candidate:\ [0-9] ]]; then
			echo "$name"
			return
		fi
	done
	[[ $1 == *\? ]] || echo "${choices%%|*}"
}

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

can_be_root() {
	((EUID == 0)) && return
	command -v sudo >/dev/null && { sudo -n true 2>/dev/null || { [[ -t 0 ]] && sudo true; }; }
}

install_with_apt() {
	local entry missing=() required=() chosen=()
	while read -r entry; do
		is_installed "$entry" && continue
		missing+=("$entry")
		[[ $entry == *\? ]] || required+=("${entry%%|*}")
	done < <(packages_of 2 "$@")
	((${#missing[@]})) || return 0

	say "Missing: ${missing[*]%\?}"
	if ! can_be_root; then
		((${#required[@]})) || return 0
		fail "You cannot use sudo here. As root, run:" \
			"apt-get update && apt-get install --no-install-recommends ${required[*]}"
	fi
	# One broken source among the machine's need not stop us.
	as_root apt-get update -qq || say "apt-get update failed; going on with the lists at hand"
	for entry in "${missing[@]}"; do
		mapfile -t -O "${#chosen[@]}" chosen < <(first_available "$entry")
	done
	((${#chosen[@]})) || return 0
	say "Installing with apt-get: ${chosen[*]}"
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
		"${chosen[@]}" >/dev/null
}

# Makes sure of the packages of the given groups.
need() {
	if command -v apt-get >/dev/null && command -v dpkg-query >/dev/null; then
		install_with_apt "$@"
		return
	fi
	say "This is not Debian or Ubuntu, so nothing is installed for you. If a step fails, install"
	say "these (by their Fedora names): $(packages_of 3 "$@" | xargs)"
}
