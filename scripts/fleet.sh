# shellcheck shell=bash
# The tests that need Spark and DuckDB. Sourced by ./dev.

fleet_packages=(pyspark=4 duckdb-cli openjdk=17 python=3.12 pytest)

# They are large, so every checkout shares one copy.
fleet_tools=${XDG_CACHE_HOME:-~/.cache}/coresift/fleet

install_fleet_tools() {
	[[ $(cat "$fleet_tools/.packages" 2>/dev/null) != "${fleet_packages[*]}" ]] || return 0
	command -v micromamba >/dev/null ||
		fail "test-fleet installs Spark and DuckDB with micromamba, which is missing. To get it," \
			"see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
	say "installing ${fleet_packages[*]} in $fleet_tools"
	micromamba create --yes --quiet --prefix "$fleet_tools" --override-channels \
		--channel conda-forge "${fleet_packages[@]}" >&2
	echo "${fleet_packages[*]}" >"$fleet_tools/.packages"
}

test_fleet() {
	install_fleet_tools
	PATH=$fleet_tools/bin:$PATH JAVA_HOME=$fleet_tools/lib/jvm PYTHONPATH=$PWD/tests/e2e \
		CORESIFT=$PWD/build/coresift nice "$fleet_tools/bin/python" -m pytest tests/fleet "$@"
}
