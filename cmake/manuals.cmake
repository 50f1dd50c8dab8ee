# Manual pages and shell completions, made in the build's folder manuals by src/manuals.

file(GLOB manual_sources CONFIGURE_DEPENDS src/manuals/*.c)
add_executable(write-manuals ${manual_sources})
target_link_libraries(write-manuals PRIVATE core)

set(MANUALS "${CMAKE_BINARY_DIR}/manuals")
set(templates "${CMAKE_SOURCE_DIR}/src/manuals/coresift.bash"
              "${CMAKE_SOURCE_DIR}/src/manuals/coresift.zsh")
string(TIMESTAMP date "%Y-%m-%d" UTC) # that of SOURCE_DATE_EPOCH, if it is set
add_custom_command(
  OUTPUT "${MANUALS}/zsh/_coresift"
  # The page of a command that is gone must not be installed.
  COMMAND "${CMAKE_COMMAND}" -E remove_directory manuals
  COMMAND "${CMAKE_COMMAND}" -E make_directory manuals/man1 manuals/bash manuals/zsh
  COMMAND "${CMAKE_COMMAND}" -E chdir manuals $<TARGET_FILE:write-manuals> ${PROJECT_VERSION}
          ${date} ${templates}
  DEPENDS write-manuals ${templates}
  COMMENT "Writing the manual pages and completions"
  VERBATIM)
add_custom_target(all-manuals ALL DEPENDS "${MANUALS}/zsh/_coresift")
