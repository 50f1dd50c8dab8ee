cmake_minimum_required(VERSION 3.16)
project(coresift VERSION 0.1.0 LANGUAGES C)

option(CORESIFT_WERROR "Treat warnings as errors" OFF)
option(CORESIFT_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(CORESIFT_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)
option(CORESIFT_TESTS "Build the unit tests, which need cmocka" OFF)
option(CORESIFT_FUZZ "Build the libFuzzer targets, which need clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# Assertions stay on: they guard our own logic, and none is in an event loop.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1 -D_FORTIFY_SOURCE=2")
set(CMAKE_C_FLAGS_DEBUG "-Og -g1")
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wno-missing-field-initializers)
# Without it, a prefetch for writing is one for reading, and the write still waits for another core.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_compile_options(-mprfchw)
  # GCC's generic tuning clears a small struct with `rep stos`, which takes 30 cycles to start.
  add_compile_options(-mtune=skylake)
endif()
if(CORESIFT_WERROR)
  add_compile_options(-Werror)
endif()
if(CORESIFT_SANITIZE)
  add_compile_definitions(LOOKS_FOR_LEAKS=1)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
if(CORESIFT_SANITIZE_THREADS)
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread)
endif()
if(CORESIFT_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# Inlining across files takes a tenth off the event loop.
if(CMAKE_BUILD_TYPE STREQUAL "Release" AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
  include(CheckIPOSupported)
  check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION)
endif()

set(GENERATED "${CMAKE_BINARY_DIR}/generated")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
list(FILTER sources EXCLUDE REGEX "/src/(cli/main|manuals/[^/]+)\\.c$")
add_library(core STATIC ${sources})
target_include_directories(core PUBLIC src "${GENERATED}")

include(cmake/libraries.cmake)
include(cmake/registries.cmake)
include(cmake/page.cmake)

add_executable(coresift src/cli/main.c)
target_compile_definitions(coresift PRIVATE CORESIFT_VERSION="${PROJECT_VERSION}")
set_property(SOURCE src/export/parquet/writer.c
             PROPERTY COMPILE_DEFINITIONS CORESIFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(coresift PRIVATE core)
target_link_options(coresift PRIVATE LINKER:-z,relro,-z,now)
include(cmake/drop_ins.cmake)
include(cmake/manuals.cmake)
include(cmake/install.cmake)

if(CORESIFT_TESTS OR CORESIFT_FUZZ)
  enable_testing()
  add_subdirectory(tests)
endif()
