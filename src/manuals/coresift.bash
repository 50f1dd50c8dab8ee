# shellcheck shell=bash
# Completion of coresift for bash. Each lookup sets the array `reply`.

# The build puts the lookups here.

# Sets `kind` and `choices` to what an option of $command takes.
_coresift_find_option() {
	local reply=() entry long short
	_coresift_options "$command"
	for entry in "${reply[@]}"; do
		read -r long short kind choices <<<"$entry"
		[[ $1 == "$long" || $1 == "$short" ]] && return
	done
	kind=flag
}

# Reads the words before the cursor into `command`, `table`, `operands` and `kind`. Bash has split
# them at each "=" and ":".
_coresift_read_line() {
	local reply=() i word option=''
	_coresift_names commands
	for ((i = 1; i < COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]}
		if [[ $word == = ]]; then
			continue
		elif [[ $kind != flag ]]; then
			[[ $option == --table ]] && table=$word
			[[ $kind == column && ${COMP_WORDS[i + 1]} == : ]] && ((i + 2 >= COMP_CWORD)) &&
				kind=choice choices='asc desc' && return
			kind=flag
		elif [[ $word == -- ]]; then
			kind=path
			[[ $command == record ]] && ((i + 1 == COMP_CWORD)) && kind=program
			return
		elif [[ $word == -?* ]]; then
			option=$word
			_coresift_find_option "$word"
		elif [[ $command == compat ]]; then
			command+=/$word
		elif ((operands++ == 0)) && [[ " ${reply[*]%%:*} " == *" $word "* ]]; then
			command=$word
		fi
	done
}

_coresift_offer() {
	local word
	for word; do
		[[ $word != "$typed"* ]] || COMPREPLY+=("$word")
	done
}

# With nothing in COMPREPLY, readline completes paths itself, and knows how to quote them.
_coresift() {
	local typed=$2 command='' table='' operands=0 kind=flag choices='' reply=()
	COMPREPLY=()
	_coresift_read_line
	case $kind in
	path) compopt -o default ;;
	folder) compopt -o dirnames ;;
	program) mapfile -t COMPREPLY < <(compgen -c -- "$typed") && compopt -o default ;;
	choice) read -ra reply <<<"$choices" ;;
	table) _coresift_tables "$command" ;;
	column) _coresift_columns "$command/$table" ;;
	flag)
		if [[ $typed == -* ]]; then
			_coresift_options "$command"
		elif [[ $command == compat ]]; then
			_coresift_names tools
		elif [[ $command == help ]]; then
			_coresift_names commands
		else
			((operands)) || _coresift_names commands
			compopt -o default
		fi
		;;
	esac
	_coresift_offer "${reply[@]%%[ :]*}"
}

complete -F _coresift coresift
