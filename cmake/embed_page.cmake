# Run by page.cmake: writes the bundles in FOLDER to OUTPUT as the arrays of src/report/assets.h.
file(WRITE "${OUTPUT}" "#include \"report/assets.h\"\n")
foreach(file script.js style.css)
  get_filename_component(name "${file}" NAME_WE)
  file(READ "${FOLDER}/${file}" digits HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
  file(APPEND "${OUTPUT}" "const unsigned char page_${name}[] = {${bytes}0};\n")
endforeach()
