#compdef coresift
# Completion of coresift for zsh. Each lookup sets the array `reply`.

# The build puts the lookups here.

_coresift() {
	local curcontext=$curcontext state state_descr line command
	local -a reply expl operands=('*:trace:_files')
	local -A opt_args
	local -i at

	_coresift_names commands
	local -a names=(${reply%%:*})
	for ((at = 2; at < CURRENT; at++)); do
		(($names[(Ie)$words[at]])) && break
	done
	if ((at < CURRENT)); then
		command=$words[at]
		words[at]=()
		((CURRENT--))
	else
		operands=('1: :->first' $operands)
	fi

	if [[ $command == help ]]; then
		_describe command reply
		return
	elif [[ $command == compat ]] && ((CURRENT == at)); then
		_coresift_names tools
		_describe 'old tool' reply
		return
	elif [[ $command == compat ]]; then
		command+=/$words[at]
		words[at]=()
		((CURRENT--))
	elif [[ $command == record ]] && ((at = ${words[(i)--]}, at < CURRENT)); then
		shift $at words
		((CURRENT -= at))
		_normal
		return
	fi

	reply=()
	_coresift_options "$command"
	_arguments -C -S $reply $operands && return
	reply=()
	case $state in
	first)
		_coresift_names commands
		_describe command reply || _files
		;;
	table)
		_coresift_tables "$command"
		_wanted tables expl table compadd -a reply
		;;
	column)
		_coresift_columns "$command/$opt_args[--table]"
		compset -P '*:' && reply=(asc desc)
		_wanted columns expl column compadd -a reply
		;;
	*) return 1 ;;
	esac
}

_coresift "$@"
