#!/bin/sh
# Run by page.cmake: writes the words of the string literals under src/ to $1, for report/redact.c.
# What coresift can say of its own is public; any other word came from an input.
set -eu
export LC_ALL=C
{
	echo '#include "report/assets.h"'
	echo 'const char own_words[] ='
	grep -rohE --include='*.[ch]' --include='*.inc' --exclude-dir=compat '"([^"\\]|\\.)*"' src |
		sed -E 's/%%|\\[nrt]|%[-+0-9.*]*[hlz]*[a-z]/ /g' | tr '[:upper:]' '[:lower:]' |
		tr -cs 'a-z0-9_\200-\377' '\n' | sort -u | sed 's/.*/"& "/'
	echo ';'
} >"$1"
