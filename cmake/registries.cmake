# A reader, an analysis or a command registers itself by where it is: see docs/architecture.md.
# Each list becomes a file of MACRO(name) lines for one C file to include.

function(write_registry file macro)
  set(lines "")
  foreach(name IN LISTS ARGN)
    string(APPEND lines "${macro}(${name})\n")
  endforeach()
  file(GENERATE OUTPUT "${GENERATED}/${file}" CONTENT "${lines}")
endfunction()

# The names of the files under src/ that match `glob`, less `suffix`.
function(names_of result glob suffix)
  file(GLOB paths CONFIGURE_DEPENDS "${CMAKE_SOURCE_DIR}/src/${glob}")
  list(TRANSFORM paths REPLACE "^.*/([^/]+)${suffix}$" "\\1")
  set(${result} ${paths} PARENT_SCOPE)
endfunction()

names_of(readers "readers/*/reader.c" "/reader\\.c")
write_registry(readers.inc READER ${readers})

names_of(analyses "analyses/*/analysis.c" "/analysis\\.c")
write_registry(analyses.inc ANALYSIS ${analyses})

# A cause also has a constant, so it is listed in capitals too.
names_of(names "causes/*.c" "\\.c")
set(causes "")
foreach(name IN LISTS names)
  string(TOUPPER "${name}" capitals)
  list(APPEND causes "${name}, ${capitals}")
endforeach()
write_registry(causes.inc CAUSE ${causes})

names_of(findings "causes/findings/*.c" "\\.c")
write_registry(findings.inc FINDING ${findings})

names_of(commands "cli/commands/*.c" "\\.c")
write_registry(commands.inc COMMAND ${commands})

names_of(exporters "export/*/exporter.c" "/exporter\\.c")
write_registry(exporters.inc EXPORTER ${exporters})
list(JOIN exporters "|" choices)
file(GENERATE OUTPUT "${GENERATED}/exporter_choices.h"
     CONTENT "#define EXPORTER_CHOICES \"${choices}\"\n")

names_of(families "compat/*/family.c" "/family\\.c")
write_registry(drop_ins.inc FAMILY ${families})
