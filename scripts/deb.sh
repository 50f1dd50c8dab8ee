# shellcheck shell=bash
# Makes a Debian package of the build. Sourced by ./dev.

# Whoever makes the package maintains it.
maintainer() {
	printf '%s <%s>' "${DEBFULLNAME:-$(git config user.name 2>/dev/null || id -un)}" \
		"${DEBEMAIL:-$(git config user.email 2>/dev/null || echo "$(id -un)@$(uname -n)")}"
}

# Moves and adds what Debian's policy wants otherwise than `cmake --install` leaves it.
follow_debian_policy() {
	local share=$1/usr/share version=$2 doc=$1/usr/share/doc/coresift
	strip --remove-section=.comment --remove-section=.note "$1/usr/bin/coresift"
	mv "$share/zsh/site-functions" "$share/zsh/vendor-completions"
	mv "$doc/LICENSE" "$doc/copyright"
	cat >>"$doc/copyright" <<-END

		The program is linked statically to the demanglers of GNU libiberty. Their terms are in
		the copyright file of the package libiberty-dev.
	END
	printf 'coresift (%s) unstable; urgency=medium\n\n  * Built from source.\n\n -- %s  %s\n' \
		"$version" "$(maintainer)" "$(date -uRd "@$SOURCE_DATE_EPOCH")" >"$doc/changelog"
	gzip -9n "$doc/changelog" "$share"/man/man1/*
}

write_control() {
	local root=$1 version=$2 libraries
	# dpkg-shlibdeps insists on the folder of a source package.
	libraries=$(cd "$root/.." && touch control && cd .. &&
		dpkg-shlibdeps -O debian/coresift/usr/bin/coresift)
	cat >"$root/DEBIAN/control" <<-END
		Package: coresift
		Version: $version
		Architecture: $(dpkg --print-architecture)
		Maintainer: $(maintainer)
		Installed-Size: $(du -sk --apparent-size "$root/usr" | cut -f1)
		Depends: ${libraries#shlibs:Depends=}
		Recommends: linux-perf | linux-tools-generic, libarchive13
		Suggests: libcurl4, python3
		Built-Using: $(dpkg-query -W -f '${source:Package} (= ${source:Version})' libiberty-dev)
		Section: devel
		Priority: optional
		Description: trace analyser that tells what the CPUs did and why a task was late
		 coresift reads perf, ftrace, Perfetto, LTTng, OProfile, ferret and cdict
		 traces, and answers in the terminal or in one offline page.
		 .
		 Recording needs perf. Naming virtual machines from OpenStack needs libcurl,
		 and the Spark job needs Python.
	END
	(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
}

# Prints the package's path.
package() {
	local root=build/package/debian/coresift version file
	command -v dpkg-deb >/dev/null ||
		fail "a package can be made only on Debian or Ubuntu. Run: ./dev build && cmake --install build"
	SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
	export SOURCE_DATE_EPOCH
	build

	version=$(build/coresift --version | cut -d' ' -f2)
	file=build/coresift_${version}_$(dpkg --print-architecture).deb
	rm -rf build/package build/coresift_*.deb
	mkdir -p "$root/DEBIAN"
	DESTDIR=$PWD/$root cmake --install build --prefix /usr >/dev/null
	follow_debian_policy "$root" "$version"
	write_control "$root" "$version"
	chmod -R u=rwX,go=rX,g-s "$root"
	dpkg-deb --root-owner-group --build "$root" "$file" >/dev/null
	echo "$file"
}
