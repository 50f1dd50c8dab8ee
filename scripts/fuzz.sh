# shellcheck shell=bash
# Runs the libFuzzer targets of tests/fuzz. Sourced by ./dev.

# Copies the files that a target's "// seeds:" lines name into its corpus, unpacked.
seed_corpus() {
	local source=$1 corpus=$2 pattern file
	mkdir -p "$corpus"
	while read -r pattern; do
		while read -r file; do
			zstd -dcfq "$file" >"$corpus/seed-${file//\//-}"
		done < <(compgen -G "$pattern")
	done < <(sed -n 's|^// seeds: ||p' "$source" | tr ' ' '\n')
}

fuzz_one() {
	local name=$1 seconds=$2 work=build/fuzz/work/$1 kept=()
	seed_corpus "tests/fuzz/fuzz_$name.c" "$work/corpus"
	[[ -d tests/fuzz/inputs/$name ]] && kept=("tests/fuzz/inputs/$name")
	if "build/fuzz/tests/fuzz_$name" -max_total_time="$seconds" -timeout=10 -max_len=65536 \
		-malloc_limit_mb=1024 -artifact_prefix="$work/" "$work/corpus" "${kept[@]}" \
		>"$work/log" 2>&1; then
		say "$name: $(grep -E '^Done' "$work/log"), nothing found"
	else
		tail -n 40 "$work/log"
		say "$name: FAILED. Mend it, and keep the input from $work in tests/fuzz/inputs/$name"
		return 1
	fi
}

fuzz() {
	local seconds=300 names name status=0
	[[ ${1:-} =~ ^[0-9]+$ ]] && seconds=$1 && shift
	names=("$@")
	((${#names[@]})) || mapfile -t names < <(basename -s .c tests/fuzz/fuzz_*.c | cut -c6-)

	configure build/fuzz -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=Debug -DCORESIFT_SANITIZE=ON \
		-DCORESIFT_FUZZ=ON
	cmake --build build/fuzz --target "${names[@]/#/fuzz_}"
	for name in "${names[@]}"; do
		fuzz_one "$name" "$seconds" || status=1
	done
	return "$status"
}
