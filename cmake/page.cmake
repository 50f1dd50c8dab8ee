# Bundles web/ into the script and style of `coresift report`, and compiles both into the program.
find_program(ESBUILD esbuild)
if(NOT ESBUILD)
  message(FATAL_ERROR "esbuild is needed to bundle the report page; packages.txt names its package")
endif()

file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS web/src/* web/style/*)
add_custom_command(
  OUTPUT "${GENERATED}/page_assets.c"
  COMMAND "${ESBUILD}" script=./web/src/main.ts style=./web/style/page.css --bundle --minify
          --target=es2020 --log-level=warning "--outdir=${GENERATED}/page"
  COMMAND "${CMAKE_COMMAND}" "-DFOLDER=${GENERATED}/page" "-DOUTPUT=${GENERATED}/page_assets.c"
          -P cmake/embed_page.cmake
  DEPENDS ${page_sources} cmake/embed_page.cmake
  WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}"
  COMMENT "Bundling the report page"
  VERBATIM)
target_sources(core PRIVATE "${GENERATED}/page_assets.c")

file(GLOB_RECURSE worded_sources CONFIGURE_DEPENDS src/*.c src/*.h src/*.inc)
add_custom_command(
  OUTPUT "${GENERATED}/own_words.c"
  COMMAND sh cmake/own_words.sh "${GENERATED}/own_words.c"
  DEPENDS ${worded_sources} cmake/own_words.sh
  WORKING_DIRECTORY "${CMAKE_SOURCE_DIR}"
  COMMENT "Listing the words that redaction keeps"
  VERBATIM)
target_sources(core PRIVATE "${GENERATED}/own_words.c")
