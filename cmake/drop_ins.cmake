# Links by the old tools' names: in the build's folder old-tools, and installed in libexec/coresift.
include(GNUInstallDirs)

file(GLOB families CONFIGURE_DEPENDS "${CMAKE_SOURCE_DIR}/src/compat/*/family.c")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${families})
set(link_folder "${CMAKE_INSTALL_LIBEXECDIR}/coresift")
file(RELATIVE_PATH installed_program "${CMAKE_INSTALL_FULL_LIBEXECDIR}/coresift"
     "${CMAKE_INSTALL_FULL_BINDIR}/coresift")
file(MAKE_DIRECTORY "${CMAKE_BINARY_DIR}/old-tools" "${GENERATED}/links")

foreach(family IN LISTS families)
  file(READ "${family}" text)
  string(REGEX MATCHALL "\\.called = \"[^\"]+" names "${text}")
  list(TRANSFORM names REPLACE "^.*\"" "")
  foreach(name IN LISTS names)
    file(CREATE_LINK ../coresift "${CMAKE_BINARY_DIR}/old-tools/${name}" SYMBOLIC)
    file(CREATE_LINK "${installed_program}" "${GENERATED}/links/${name}" SYMBOLIC)
  endforeach()
endforeach()
install(DIRECTORY "${GENERATED}/links/" DESTINATION "${link_folder}")
