# The libraries that the program links to. packages.txt names their packages.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
  json-c
  libdw
  libelf
  libpcre2-8
  libutf8proc
  libxxhash
  libzstd
  mpack
  yaml-0.1
  sqlite3>=3.38
  zlib
)
# libiberty has no pkg-config file, and distributions disagree on where its headers go.
find_path(IBERTY_HEADERS demangle.h PATH_SUFFIXES libiberty)
target_include_directories(core SYSTEM PRIVATE ${IBERTY_HEADERS})
target_link_libraries(core PUBLIC PkgConfig::LIBRARIES iberty Threads::Threads m)
