# The libraries that the program links to. packages.txt names their packages.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
  json-c
  libpcre2-8
  libzstd
  mpack
  zlib
)
target_link_libraries(core PUBLIC PkgConfig::LIBRARIES Threads::Threads m)
